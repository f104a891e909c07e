package reshape

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// conversion turns a slice of one of Parquet's physical types into another.
type conversion func(values any) (any, error)

func each[From, To any](convert func(From) (To, error)) conversion {
	return func(values any) (_ any, err error) {
		from := values.([]From)
		to := make([]To, len(from))
		for i, v := range from {
			if to[i], err = convert(v); err != nil {
				return nil, err
			}
		}
		return to, nil
	}
}

func widen[From, To int32 | int64 | float32 | float64]() conversion {
	return each(func(v From) (To, error) { return To(v), nil })
}

func (c conversion) then(next conversion) conversion {
	return func(values any) (any, error) {
		values, err := c(values)
		if err != nil {
			return nil, err
		}
		return next(values)
	}
}

var digitUnits = map[int32]schema.TimeUnitType{Micros: schema.TimeUnitMicros, Nanos: schema.TimeUnitNanos}

// storageOf returns how a type is written.
func storageOf(t Type) (_ parquet.Type, length int, _ schema.LogicalType) {
	types, none := parquet.Types, schema.NoLogicalType{}
	switch t.Kind {
	case Int:
		switch t.Precision {
		case 64:
			return types.Int64, -1, none
		case 32:
			return types.Int32, -1, none
		}
		return types.Int32, -1, schema.NewIntLogicalType(int8(t.Precision), true)
	case Decimal:
		logical := schema.NewDecimalLogicalType(t.Precision, t.Scale)
		if t.Precision <= 9 {
			return types.Int32, -1, logical
		} else if t.Precision <= 18 {
			return types.Int64, -1, logical
		}
		return types.FixedLenByteArray, int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8)), logical
	case Boolean:
		return types.Boolean, -1, none
	case Float:
		return types.Float, -1, none
	case Double:
		return types.Double, -1, none
	case String:
		return types.ByteArray, -1, schema.StringLogicalType{}
	case Binary:
		return types.ByteArray, -1, none
	case Fixed:
		return types.FixedLenByteArray, int(t.Precision), none
	case UUID:
		return types.FixedLenByteArray, 16, schema.UUIDLogicalType{}
	case Date:
		return types.Int32, -1, schema.DateLogicalType{}
	case Time:
		return types.Int64, -1, schema.NewTimeLogicalType(false, digitUnits[t.Precision])
	case Timestamp:
		return types.Int64, -1, schema.NewTimestampLogicalType(t.UTC, digitUnits[t.Precision])
	}
	return types.Int32, -1, schema.NullLogicalType{}
}

// conversion returns nil for values that only need another label.
func (p *plan) conversion(stored *node, to Type, leaf *schema.PrimitiveNode) (conversion, error) {
	from := stored.Type
	is := func(a, b Kind) bool { return from.Kind == a && to.Kind == b }
	switch uuidBytes := (Type{Kind: Fixed, Precision: 16}); {
	case from.Kind == Void && to.Kind != Void:
		return func(any) (any, error) { return nil, nil }, nil
	case from == to && stored.leaf.PhysicalType() == leaf.PhysicalType() && (from.Kind != Decimal || stored.leaf.TypeLength() == leaf.TypeLength()):
		return nil, nil
	case is(Int, Int) && to.Precision == 64:
		return widen[int32, int64](), nil
	case is(Int, Int) && (from.Precision < to.Precision || from.Precision <= 32 && !p.Strict),
		is(String, Binary), is(Binary, String) && !p.Strict, from == uuidBytes && to.Kind == UUID, from.Kind == UUID && to == uuidBytes:
		return nil, nil
	case is(Int, Double) && from.Precision <= 32:
		return widen[int32, float64](), nil
	case is(Float, Double):
		return widen[float32, float64](), nil
	case is(Fixed, Binary):
		return each(func(v parquet.FixedLenByteArray) (parquet.ByteArray, error) { return parquet.ByteArray(v), nil }), nil
	case is(Int, Decimal), is(Decimal, Decimal) && from.Scale <= to.Scale && from.Precision <= maxDecimalDigits:
		return decimalsOf(stored.leaf).then(rescale(from.Scale, to)).then(decimalsAs(leaf)), nil
	case is(Date, Timestamp) && !to.UTC:
		return each(func(days int32) (int64, error) { return p.ticks(int64(days)*secondsPerDay, 0, to.Precision) }), nil
	case is(Int96, Timestamp):
		return each(func(v parquet.Int96) (int64, error) { return p.fromInt96(v, to.Precision) }), nil
	case is(Timestamp, Timestamp) && (from.UTC == to.UTC || !p.Strict), is(Time, Time):
		return p.retime(from, to), nil
	}
	return nil, fmt.Errorf("is %s, not %s", from.exactName(), to.exactName())
}

const (
	secondsPerDay    = 86400
	maxDecimalDigits = 38
)

func (p *plan) retime(from, to Type) conversion {
	if from.Precision == to.Precision {
		return nil
	}
	scale := each(func(v int64) (int64, error) { return p.ticks(v, from.Precision, to.Precision) })
	if from.Kind == Time && from.Precision == Millis {
		return widen[int32, int64]().then(scale)
	}
	return scale
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// ticks changes the digits of a second that a count has.
func (p *plan) ticks(count int64, from, to int32) (int64, error) {
	if from <= to {
		factor := powersOfTen[to-from]
		if count > math.MaxInt64/factor || count < math.MinInt64/factor {
			return 0, errors.New("has a time that is out of the range of the table's type")
		}
		return count * factor, nil
	}
	divisor := powersOfTen[from-to]
	rest := (count%divisor + divisor) % divisor
	if rest != 0 && p.Strict {
		return 0, errors.New("has nanoseconds, which the table would lose: round it to microseconds")
	}
	return (count - rest) / divisor, nil
}

func (p *plan) fromInt96(v parquet.Int96, digits int32) (int64, error) {
	const julianEpoch, julian1900 = 2440588, 2415021
	day := int64(int32(binary.LittleEndian.Uint32(v[8:])))
	if p.legacyInt96 && day < julian1900 {
		return 0, errors.New("has a time before 1900 in the calendar of Spark 2: rewrite the file with Spark 3 or later")
	}
	start, err := p.ticks((day-julianEpoch)*secondsPerDay, 0, digits)
	if err != nil {
		return 0, err
	}
	inDay, err := p.ticks(int64(binary.LittleEndian.Uint64(v[:8])), Nanos, digits)
	return start + inDay, err
}

func decimalsOf(leaf *schema.PrimitiveNode) conversion {
	switch leaf.PhysicalType() {
	case parquet.Types.Int32:
		return each(func(v int32) (decimal128.Num, error) { return decimal128.FromI64(int64(v)), nil })
	case parquet.Types.Int64:
		return each(func(v int64) (decimal128.Num, error) { return decimal128.FromI64(v), nil })
	case parquet.Types.ByteArray:
		return each(decimalFromBytes[parquet.ByteArray])
	}
	return each(decimalFromBytes[parquet.FixedLenByteArray])
}

func decimalFromBytes[Bytes ~[]byte](bigEndian Bytes) (decimal128.Num, error) {
	var full [16]byte
	if len(bigEndian) == 0 || len(bigEndian) > len(full) {
		return decimal128.Num{}, fmt.Errorf("has a decimal of %d bytes", len(bigEndian))
	}
	for i := range full {
		full[i] = byte(int8(bigEndian[0]) >> 7)
	}
	copy(full[len(full)-len(bigEndian):], bigEndian)
	return decimal128.New(int64(binary.BigEndian.Uint64(full[:8])), binary.BigEndian.Uint64(full[8:])), nil
}

func rescale(from int32, to Type) conversion {
	room := to.Precision - (to.Scale - from)
	return each(func(v decimal128.Num) (decimal128.Num, error) {
		if v.Sign() != 0 && (room < 1 || !v.FitsInPrecision(room)) {
			return v, fmt.Errorf("has a value that is too large for %s", to.name())
		}
		return v.IncreaseScaleBy(to.Scale - from), nil
	})
}

func decimalsAs(leaf *schema.PrimitiveNode) conversion {
	switch leaf.PhysicalType() {
	case parquet.Types.Int32:
		return each(func(v decimal128.Num) (int32, error) { return int32(v.LowBits()), nil })
	case parquet.Types.Int64:
		return each(func(v decimal128.Num) (int64, error) { return int64(v.LowBits()), nil })
	}
	return each(func(v decimal128.Num) (parquet.FixedLenByteArray, error) {
		full := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(v.HighBits())), v.LowBits())
		return full[len(full)-leaf.TypeLength():], nil
	})
}
