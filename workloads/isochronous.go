package workloads

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/usbproof/usbproof/usb"
)

// flow is the traffic on one isochronous endpoint. A stream would end at its
// first bad packet, so each transfer in flight has a goroutine instead.
type flow struct {
	*run
	pipe           pipe
	packets        int
	started, bytes atomic.Int64
}

func (e *Endpoints) flow(r *run, p pipe) *flow {
	return &flow{run: r, pipe: p, packets: e.wholeSize(p) / p.packetSize()}
}

// AtEachAlternate is Source and Sink again for each alternate setting that has their endpoint.
func (e *Endpoints) AtEachAlternate(descriptors usb.Descriptors) (all []*Workload) {
	for alternate := 0; e != nil && alternate <= math.MaxUint8; alternate++ {
		there := *e
		there.Alternate = new(uint8(alternate))
		for _, w := range []*Workload{there.Source(), there.Sink()} {
			if w.fits(descriptors) {
				all = append(all, w)
			}
		}
	}
	return all
}

func (e *Endpoints) isochronousOneWay(ctx context.Context, r *run) error {
	return e.flow(r, r.pipes[0]).drive(ctx, e.Depth, r.more)
}

// isochronousEcho cannot ask for every packet back, as none is ever sent twice.
// It verifies the pattern in what does come back.
func (e *Endpoints) isochronousEcho(ctx context.Context, r *run) error {
	var written atomic.Bool
	var lateReads atomic.Int64
	return together(ctx,
		func(ctx context.Context) error {
			defer written.Store(true)
			return e.flow(r, r.pipes[0]).drive(ctx, e.Depth, r.more)
		},
		func(ctx context.Context) error {
			// One more round of reads collects the echo of the last writes.
			return e.flow(r, r.pipes[1]).drive(ctx, e.Depth, func(int) bool {
				return !written.Load() || lateReads.Add(1) <= int64(e.Depth)
			})
		})
}

func (f *flow) drive(ctx context.Context, depth int, more func(started int) bool) error {
	var ended atomic.Int64
	size, verifier := f.packets*f.pipe.packetSize(), verifier{}
	if f.pipe.Address.Direction() == usb.In {
		verifier = f.verifier(size, f.pipe.packetSize())
	}
	task := func(ctx context.Context) error {
		data := f.Pattern.bytes(size, f.pipe.packetSize())
		for {
			index := int(f.started.Add(1) - 1)
			if !more(index) {
				return nil
			}
			if err := f.once(ctx, index, data, verifier); err != nil {
				return err
			}
			ended.Add(1)
		}
	}
	err := together(ctx, slices.Repeat([]func(context.Context) error{task}, depth)...)
	if err == nil && f.bytes.Load() == 0 {
		return noData(f.pipe, int(ended.Load()))
	}
	return err
}

func (f *flow) once(ctx context.Context, index int, data []byte, verifier verifier) error {
	n, err := f.transfer(ctx, f.pipe, data)
	if errors.Is(err, ErrBus) {
		// Only the trace can count the packets lost, so its rules judge that.
		f.add(Totals{Damaged: 1})
	} else if err != nil {
		return f.pipe.blame(index, err)
	}
	if wrong := verifier.checkJoined(data[:n], f.packets); wrong != nil {
		return wrong.fault(at(f.pipe, index))
	}
	f.bytes.Add(int64(n))
	f.moved(n)
	return nil
}
