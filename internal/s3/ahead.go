package s3

import (
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/catfs/catfs/internal/footer"
	"github.com/catfs/catfs/internal/fusemount"
)

const (
	// tailBytes is read as one, and holds most footers and most files of a log.
	tailBytes = 32 << 10
	// minFetch is the least that is asked for, since a request costs more than that many bytes do.
	minFetch = 64 << 10
	maxPart  = 4 << 20
	// maxWindow is the most that is read ahead of one run.
	maxWindow = 32 << 20
	// kernelAhead is how far the kernel's own read-ahead goes past a reader, and so how far out of order requests may come.
	// After a large read, that is two of the mount's largest requests.
	kernelAhead = 2 * fusemount.MaxRequest
	// smallFile is the size up to which a file's columns are not worth telling apart.
	smallFile = 384 << 10
	pageSize  = 4 << 10
	maxRuns   = 32
)

// run is reads that follow each other.
type run struct{ start, end int64 }

// plan is what to fetch for a read: from start to end for itself, and on to ahead for those to come.
type plan struct {
	start, end, ahead int64
	partSize          int64
	// isFinal means that ahead will not move with the next read.
	isFinal bool
	isKept  bool
}

// plan reads ahead by the evidence. bounds are where a Parquet file's column chunks start, if a reader has seen its footer. o.mu is held.
func (o *object) plan(start, end int64, bounds []int64) plan {
	size := o.size()
	if tail := o.tailStart(); start >= tail {
		return plan{start: tail, end: size, partSize: maxPart, isKept: true}
	}
	r := o.runOf(start, end)
	length, ahead, isFinal := r.end-r.start, int64(0), false
	switch {
	case bounds != nil:
		// The reader wants the chunk that it began in, and the next only if it has gone further than the kernel would by itself.
		first := chunkEnd(bounds, min(r.start+pageSize, r.end-1), size)
		ahead, isFinal = first, true
		if at := r.end - kernelAhead; at >= first {
			ahead, isFinal = max(chunkEnd(bounds, at, size), r.end+length/2), false
		}
		if limit := r.end + max(maxPart, length); ahead > limit {
			ahead, isFinal = limit, false
		}
	case r.start == 0:
		ahead = r.end + max(16*minFetch, 4*length)
	default:
		ahead = r.end + length/2
	}
	if limit := r.end + maxWindow; ahead > limit {
		ahead, isFinal = limit, false
	}
	p := plan{start: start, end: end, ahead: min(ahead, size), isFinal: isFinal || ahead >= size}
	p.partSize = min(max((ahead-r.end)/4, 4*minFetch), maxPart)
	if !o.has(start) { // the first part takes in what follows, so that a small file is one request
		p.end = min(size, max(end, start+minFetch, min(p.ahead, start+p.partSize)))
		p.partSize = max(p.partSize, min(end-start, maxPart))
	}
	return p
}

func (o *object) has(offset int64) bool {
	return slices.ContainsFunc(o.parts, func(p *part) bool { return p.start <= offset && offset < p.end() })
}

// tailStart is where the footer starts, as far as is known. The kernel reads whole pages.
func (o *object) tailStart() int64 {
	start := max(0, o.size()-tailBytes)
	if o.footerStart > 0 {
		start = min(start, o.footerStart)
	}
	return start &^ (pageSize - 1)
}

// runOf adds a read to the run that it goes on, or begins another.
func (o *object) runOf(start, end int64) *run {
	r := &run{start, end}
	i := slices.IndexFunc(o.runs, func(r *run) bool { return start >= max(r.start, r.end-kernelAhead) && start <= r.end+2*minFetch })
	if i >= 0 {
		r = o.runs[i]
		r.end, o.runs = max(r.end, end), slices.Delete(o.runs, i, i+1)
	} else if len(o.runs) == maxRuns {
		o.runs = slices.Delete(o.runs, 0, 1)
	}
	o.runs = append(o.runs, r)
	return r
}

func chunkEnd(bounds []int64, offset, size int64) int64 {
	if i, _ := slices.BinarySearch(bounds, offset+1); i < len(bounds) {
		return min(bounds[i], size)
	}
	return size
}

// maxKeptFooter bounds a footer that is fetched as one, and kept while its file is open.
const maxKeptFooter = 16 << 20

// noteFooter sees whether a read had the end of a Parquet file.
func (o *object) noteFooter(read []byte, offset int64) {
	size := o.size()
	if offset+int64(len(read)) != size || len(read) < footer.TrailerBytes {
		return
	}
	trailer := read[len(read)-footer.TrailerBytes:]
	length := int64(binary.LittleEndian.Uint32(trailer)) + footer.TrailerBytes
	if string(trailer[4:]) != footer.Magic || length >= size || length > maxKeptFooter {
		return
	}
	o.mu.Lock()
	o.footerStart = size - length
	o.mu.Unlock()
	if size > smallFile {
		o.source.store.noteColumns(o.source.path, o.source.info, size-length)
	}
}

// columns is where a Parquet file's column chunks start. It outlasts an open, as the kernel keeps the footer's pages.
type columns struct {
	footerStart int64
	parsed      sync.Once
	bounds      []int64
}

// layout returns the bounds that matter to a read, or nil. The footer is parsed at the first read of a column.
func (o *object) layout(offset int64) []int64 {
	if o.size() <= smallFile {
		return nil
	}
	c := o.source.store.columnsOf(o.source.path, o.source.info)
	if c == nil {
		return nil
	}
	o.mu.Lock()
	o.footerStart = c.footerStart
	isInTail := offset >= o.tailStart()
	o.mu.Unlock()
	if isInTail {
		return nil
	}
	c.parsed.Do(func() { c.bounds = boundsOf(io.NewSectionReader(o, 0, o.size()), c.footerStart) })
	return c.bounds
}

// maxBounds bounds the record of one file. Past it, the file is read ahead as any other is.
const maxBounds = 1 << 13

// boundsOf returns nil for a footer that it cannot read: the file's own reader will say why.
func boundsOf(file *io.SectionReader, footerStart int64) []int64 {
	encoded, err := footer.Read(file)
	if err != nil {
		return nil
	}
	contents, err := footer.DecodeContents(encoded)
	bounds := []int64{footerStart}
	for _, group := range contents.Groups {
		for _, chunk := range group.Chunks {
			bounds = append(bounds, chunk.Offset)
		}
	}
	if slices.Sort(bounds); err != nil || len(bounds) > maxBounds {
		return nil
	}
	return slices.Clip(bounds)
}
