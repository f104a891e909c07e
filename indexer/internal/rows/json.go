package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"

	"github.com/catfs/catfs/indexer/internal/schema"
	"github.com/catfs/catfs/internal/limit"
	"github.com/catfs/catfs/internal/predicate"
)

// jsonFormat reads objects that follow one another, or are in arrays that do.
type jsonFormat struct{ table *Table }

var jsonOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// eachObject calls read with the decoder before each object.
func (j jsonFormat) eachObject(f opened, read func(*jsontext.Decoder) error) error {
	return j.table.withText(f, func(text io.Reader) (err error) {
		var nonFinite schema.NonFinite
		decoder := jsontext.NewDecoder(transform.NewReader(text, &nonFinite), jsonOptions...)
		for number := 1; ; {
			switch kind := decoder.PeekKind(); {
			case kind == '{':
				if err = read(decoder); err == nil {
					number++
				}
			case kind == 0, kind == ']', kind == '[' && decoder.StackDepth() == 0:
				_, err = decoder.ReadToken()
			default:
				return fmt.Errorf("record %d is not a JSON object", number)
			}
			switch syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); {
			case isSyntax && nonFinite.Moved:
				return fmt.Errorf("record %d is not valid JSON: %w", number, syntax.Err)
			case isSyntax:
				return fmt.Errorf("record %d is not valid JSON, at byte %d: %w", number, syntax.ByteOffset, syntax.Err)
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			}
		}
	})
}

// survey reads every record, since any may have a key that no other has.
func (j jsonFormat) survey(ctx context.Context, f opened, wanted int64) (_ *record, count int64, _ error) {
	keys := &record{}
	var object cell
	err := j.eachObject(f, func(decoder *jsontext.Decoder) error {
		if err := parseJSON(decoder, &object, new(0)); err != nil {
			return err
		}
		if keys.observe(&object); len(keys.fields) > limit.Fields {
			return advisef("it has over %d different keys: declare the table's columns", limit.Fields)
		}
		if j.table.Foresee != nil {
			if err := j.table.Foresee(leastBytes(&object)); err != nil {
				return err
			}
		}
		if count++; count == wanted {
			return errEnough
		}
		return ctx.Err()
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return keys, count, err
}

// leastBytes is no more than any form takes for a value.
func leastBytes(c *cell) int64 {
	switch {
	case c.Kind == predicate.Text, c.Kind == predicate.Exact:
		return int64(len(c.Bytes))
	case c.Kind != predicate.Nested:
		return 0
	}
	sum := int64(0)
	for i := range c.parts {
		if c.form == list || i%2 == 1 {
			sum += 1 + leastBytes(&c.parts[i])
		}
	}
	return sum
}

// parseJSON reads a value as it is written, so an object is a mapping. values counts the parts.
func parseJSON(decoder *jsontext.Decoder, c *cell, values *int) error {
	if *values++; *values > maxRowValues {
		return errHugeRow
	}
	if kind := decoder.PeekKind(); kind == '{' || kind == '[' {
		if decoder.StackDepth() > limit.Depth { // an array of records takes one level
			return advisef("a record is nested over %d deep: flatten it, or read it with an engine", limit.Depth)
		}
		if c.setNested(list); kind == '{' {
			c.form = mapping
		}
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			err = parseJSON(decoder, c.next(), values)
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
		return err
	}
	raw, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	switch raw[0] {
	case 'n':
		c.Kind = predicate.Null
	case 't':
		c.setInt(predicate.Boolean, 1)
	case 'f':
		c.setInt(predicate.Boolean, 0)
	case '"':
		// What is not Unicode would be replaced, so it stays as it is written.
		if c.own, err = jsontext.AppendUnquote(c.own[:0], raw); err != nil {
			c.own = append(c.own[:0], raw[1:len(raw)-1]...)
		}
		c.setBytes(predicate.Text, c.own)
	default:
		if value, ok := schema.NonFiniteValue(raw); ok {
			c.setFloat(value, plain)
			break
		}
		c.own = append(c.own[:0], raw...)
		c.setDigits(c.own)
	}
	return nil
}

func (r *record) placeKeys(object *cell, room []int) []int {
	places := slices.Grow(room[:0], len(object.parts)/2)[:len(object.parts)/2]
	r.match(places, func(i int) []byte { return object.parts[2*i].Bytes })
	return places
}

// usualKeys is room for most objects, on the stack.
const usualKeys = 32

func (r *record) observe(object *cell) {
	for i, place := range r.placeKeys(object, make([]int, usualKeys)) {
		if place < 0 {
			place = r.add(&field{stored: string(object.parts[2*i].Bytes)})
		}
		r.fields[place].observe(&object.parts[2*i+1])
	}
}

// observe widens a field to hold a value. As in Spark, an empty string says nothing of the type.
func (f *field) observe(c *cell) {
	switch {
	case c.Kind == predicate.Null, c.Kind == predicate.Text && len(c.Bytes) == 0:
	case c.Kind == predicate.Text:
		f.scalar = "string"
	case c.Kind == predicate.Boolean:
		f.scalar = schema.Widen(f.scalar, "boolean")
	case c.Kind == predicate.Float:
		f.scalar = schema.Widen(f.scalar, "double")
	case c.Kind == predicate.Exact:
		if f.scalar != "double" {
			f.scalar = schema.Widen(f.scalar, schema.JSONNumberType(c.Bytes))
		}
	case c.form == list:
		made(&f.element)
		for i := range c.parts {
			f.element.observe(&c.parts[i])
		}
	case !f.loose:
		made(&f.members).observe(c)
		f.loosen()
	}
}

func (j jsonFormat) read(f opened, _ int64, yield func(batch) error) error {
	b := &jsonBatch{Table: j.table}
	err := j.eachObject(f, func(decoder *jsontext.Decoder) error {
		object, err := decoder.ReadValue()
		if b.text.Write(object); err != nil || b.text.Len() < batchBytes {
			return err
		}
		full := b
		b = &jsonBatch{Table: j.table}
		return yield(full)
	})
	return errors.Join(yield(b), err)
}

type jsonBatch struct {
	*Table
	text bytes.Buffer
	zone *time.Location
}

func (b *jsonBatch) each(row []cell, zone *time.Location, emit func() error) (err error) {
	b.zone = zone
	var object cell
	for decoder := jsontext.NewDecoder(&b.text, jsonOptions...); err == nil && decoder.PeekKind() != 0; {
		b.startRow(row)
		if err = parseJSON(decoder, &object, new(0)); err == nil {
			err = b.arrangeMembers(row, &object, b.header)
		}
		if err == nil {
			err = emit()
		}
	}
	return err
}

func (b *jsonBatch) arrangeMembers(into []cell, object *cell, members *record) error {
	for i, place := range members.placeKeys(object, make([]int, usualKeys)) {
		if place < 0 && len(b.Columns) == 0 {
			return errOtherColumns
		} else if place < 0 {
			continue
		}
		if err := b.arrange(&into[place], &object.parts[2*i+1], members.fields[place]); err != nil {
			return err
		}
	}
	return nil
}

// asWritten is the field of a value that the header says nothing of.
var asWritten = &field{}

// arrange copies a value, with the members of its objects in the header's order.
func (b *jsonBatch) arrange(into, from *cell, f *field) error {
	switch kind := f.declared.kind; {
	case from.Kind == predicate.Text && (kind == predicate.Date || kind == predicate.Local || kind == predicate.Instant):
		into.setText(from.Bytes, f.declared, b.zone)
	case from.Kind != predicate.Nested:
		into.Value, into.form = from.Value, from.form
	case from.form == mapping && f.members != nil:
		into.setStructure(f.members)
		return b.arrangeMembers(into.parts, from, f.members)
	default:
		into.setNested(from.form)
		for i := range from.parts {
			part := asWritten
			if from.form == list && f.element != nil {
				part = f.element
			} else if from.form == mapping && i%2 == 1 && f.value != nil {
				part = f.value
			}
			if err := b.arrange(into.next(), &from.parts[i], part); err != nil {
				return err
			}
		}
	}
	return nil
}
