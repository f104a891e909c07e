package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const (
	customerCount = 40
	regionCount   = 4 // the rows of regionsCSV
	maxQuantity   = 5
)

var products = []struct {
	name  string
	cents int64
}{
	{"cable", 899}, {"dock", 12900}, {"headset", 5950},
	{"keyboard", 7400}, {"monitor", 24999}, {"mouse", 2495},
}

var segments = []string{"retail", "wholesale", "education"}

// orders returns one file's orders. Ids and times rise from file to file, so
// that a predicate on either has files to prune.
func orders(day, part int) []column {
	const interval = 24 * time.Hour / (filesPerDay * ordersPerFile)
	var (
		ids, amounts, times     []int64
		customerIDs, quantities []int32
		names                   []parquet.ByteArray
	)
	random := rand.New(rand.NewPCG(uint64(day), uint64(part)))
	for i := range ordersPerFile {
		earlier := (day*filesPerDay+part)*ordersPerFile + i
		product, quantity := products[random.IntN(len(products))], 1+random.Int32N(maxQuantity)
		delay := time.Duration(random.Int64N(int64(interval))).Truncate(time.Second)
		ids = append(ids, int64(earlier+1))
		customerIDs = append(customerIDs, 1+random.Int32N(customerCount))
		names = append(names, parquet.ByteArray(product.name))
		quantities = append(quantities, quantity)
		amounts = append(amounts, product.cents*int64(quantity))
		times = append(times, firstDay.Add(time.Duration(earlier)*interval+delay).UnixMicro())
	}
	return []column{
		int64Column("order_id", schema.NoLogicalType{}, ids),
		int32Column("customer_id", customerIDs),
		stringColumn("product", names),
		int32Column("quantity", quantities),
		int64Column("amount", schema.NewDecimalLogicalType(10, 2), amounts),
		int64Column("ordered_at", schema.NewTimestampLogicalType(true, schema.TimeUnitMicros), times),
	}
}

func customers() []column {
	var (
		ids, regionIDs      []int32
		names, segmentNames []parquet.ByteArray
	)
	for i := range int32(customerCount) {
		ids = append(ids, i+1)
		names = append(names, fmt.Appendf(nil, "customer-%03d", i+1))
		segmentNames = append(segmentNames, parquet.ByteArray(segments[int(i)%len(segments)]))
		regionIDs = append(regionIDs, 1+i%regionCount)
	}
	return []column{
		int32Column("customer_id", ids),
		stringColumn("name", names),
		stringColumn("segment", segmentNames),
		int32Column("region_id", regionIDs),
	}
}
