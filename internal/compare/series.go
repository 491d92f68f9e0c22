package compare

import (
	"math"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

const (
	// mostBlocks bounds a series. Neighbours are joined when it is reached, so there are always half as many at least.
	mostBlocks = 64
	// finest is the unit of the percentiles, and the least time that is taken to have passed.
	finest = 100 * time.Nanosecond
)

// key is what one series is of.
type key struct {
	phase    string
	endpoint usb.Endpoint
	kind     usb.TransferType
}

// block sums up transfers that followed each other. The scatter between blocks is the run's own noise, drift included.
type block struct {
	count int
	// logLatency sums logarithms, which a long tail does not sway. busy is the time that the host had a transfer waiting.
	logLatency, bytes, busy float64
	slowest                 float64
}

func (b *block) add(other block) {
	b.count, b.logLatency, b.bytes, b.busy = b.count+other.count, b.logLatency+other.logLatency, b.bytes+other.bytes, b.busy+other.busy
	b.slowest = max(b.slowest, other.slowest)
}

type series struct {
	key
	blocks    []block
	blockSize int
	lastEnd   trace.Time
	latencies *hdrhistogram.Histogram
}

func newSeries(k key) *series {
	return &series{key: k, blockSize: 1, latencies: hdrhistogram.New(1, int64(time.Hour/finest), 2)}
}

func (s *series) add(t *trace.Transfer, latency time.Duration) {
	latency = min(max(latency, finest), time.Hour)
	_ = s.latencies.RecordValue(int64(latency / finest)) // It is in range.
	if n := len(s.blocks); n == 0 || s.blocks[n-1].count == s.blockSize {
		if n == mostBlocks {
			for i := range n / 2 {
				s.blocks[i] = s.blocks[2*i]
				s.blocks[i].add(s.blocks[2*i+1])
			}
			s.blocks, s.blockSize = s.blocks[:n/2], 2*s.blockSize
		}
		s.blocks = append(s.blocks, block{})
	}
	busy := latency
	if t.Start < s.lastEnd && s.lastEnd <= t.End {
		busy = t.End.Sub(s.lastEnd)
	}
	s.lastEnd = t.End
	s.blocks[len(s.blocks)-1].add(block{1, math.Log(latency.Seconds()), float64(t.Length), busy.Seconds(), latency.Seconds()})
}

func (s *series) count() int { return int(s.latencies.TotalCount()) }

// estimate is the logarithm of a figure, with its standard error.
type estimate struct {
	log, err float64
}

func meanOf(values []float64) estimate {
	var sum, squares float64
	for _, v := range values {
		sum += v
	}
	n := float64(len(values))
	for _, v := range values {
		squares += (v - sum/n) * (v - sum/n)
	}
	return estimate{sum / n, math.Sqrt(squares / (n - 1) / n)}
}

// stretches joins blocks until each has lasted as long as its slowest transfer, since those that
// wait in one queue share their luck and are no separate evidence. It leaves out a last one that is still filling.
func (s *series) stretches() (all []block) {
	var sum block
	for _, b := range s.blocks {
		if sum.add(b); sum.busy >= sum.slowest && b.count == s.blockSize {
			all, sum = append(all, sum), block{}
		}
	}
	return all
}

// lasts is false of a burst that has too few transfers, or too few stretches.
func (s *series) lasts(stretches int) bool {
	return s.count() >= fewest && len(s.stretches()) >= stretches
}

// typicalLatency is the geometric mean.
func (s *series) typicalLatency() estimate {
	var means []float64
	var sum block
	for _, b := range s.stretches() {
		means = append(means, b.logLatency/float64(b.count))
		sum.add(b)
	}
	// A slow drift makes neighbours alike, and shows only between longer parts.
	var parts []float64
	for part := range slices.Chunk(means, max(len(means)/fewestStretches, 1)) {
		parts = append(parts, meanOf(part).log)
	}
	return estimate{sum.logLatency / float64(sum.count), max(meanOf(means).err, meanOf(parts).err)}
}

// tailLatency is the 99th percentile. Its error follows from how far its rank may be off.
func (s *series) tailLatency() estimate {
	const share = 0.99
	at := func(q float64) float64 {
		return math.Log((time.Duration(s.latencies.ValueAtQuantile(100*min(q, 1))) * finest).Seconds())
	}
	reach := sigmas * math.Sqrt(share*(1-share)/float64(s.count()))
	return estimate{at(share), max(at(share+reach)-at(share), at(share)-at(share-reach)) / sigmas}
}

// rates has the logarithm of the throughput in each stretch, in order of size. It is nil if too little data moved.
func (s *series) rates() (rates []float64) {
	var sum block
	for _, b := range s.stretches() {
		if sum.add(b); sum.bytes > 0 && sum.busy > 0 {
			rates, sum = append(rates, math.Log(sum.bytes/sum.busy)), block{}
		}
	}
	if slices.Sort(rates); len(rates) < fewestNewStretches {
		return nil
	}
	return rates
}

// trimmedMeanOf leaves out the fifth at each end of sorted values, so that rare pauses do not pass for noise.
func trimmedMeanOf(values []float64) estimate {
	cut := len(values) / 5
	kept, clamped := values[cut:len(values)-cut], make([]float64, len(values))
	for i, v := range values {
		clamped[i] = min(max(v, kept[0]), kept[len(kept)-1])
	}
	return estimate{meanOf(kept).log, meanOf(clamped).err * float64(len(values)) / float64(len(kept))}
}
