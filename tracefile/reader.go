// Package tracefile opens a capture file as a stream of events, telling its
// format by its content. Feed the events to a trace.Tracker.
//
// It reads Linux usbmon captures: pcap and pcapng with link types 189 and 220,
// and the kernel's text format, each also compressed with gzip.
package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/usbproof/usbproof/internal/pcap"
	"github.com/usbproof/usbproof/trace"
)

// format decodes one kind of file.
type format interface {
	// next returns io.EOF at the end, and any other error where the file cannot be read on.
	next(*trace.Event) error
	name() string
	records() uint64
	// refusal says, after the last event, why the file is no capture that can be judged.
	refusal() error
}

// Reader reads the events of one capture, in the order of the file.
type Reader struct {
	format format
	event  trace.Event
	ended  bool
}

// NewReader recognises the capture in r.
func NewReader(r io.Reader) (*Reader, error) {
	in := bufio.NewReaderSize(r, pcap.BufferSize)
	start, err := in.Peek(4)
	if bytes.HasPrefix(start, []byte{0x1f, 0x8b}) {
		var unpacked io.Reader
		if unpacked, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("the gzip file is damaged: %w", err)
		}
		in = bufio.NewReaderSize(unpacked, pcap.BufferSize)
		start, err = in.Peek(4)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(start) == 0:
		return nil, errors.New("the file is empty")
	case pcap.Recognise(start):
		container, err := pcap.NewReader(in)
		if err != nil {
			return nil, err
		}
		return &Reader{format: &packetFormat{container: container}}, nil
	}
	return &Reader{format: newTextFormat(in)}, nil
}

// Next returns the next event, which is valid until the following call, or
// io.EOF after the last. Damage is no error: it comes as a mark, so that a fault
// in the readable part still shows. An error means that the file holds no USB capture.
func (r *Reader) Next() (*trace.Event, error) {
	if r.ended {
		return nil, io.EOF
	}
	err := r.format.next(&r.event)
	if err == nil {
		return &r.event, nil
	}
	r.ended = true
	if refusal := r.format.refusal(); refusal != nil {
		return nil, refusal
	}
	if errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	setMark(&r.event, r.event.Frame, 0, &trace.Mark{Kind: trace.MarkCut, Name: err.Error()})
	return &r.event, nil
}

// Track passes every event through a Tracker to o, and returns the trace's summary.
func (r *Reader) Track(o trace.Observer) (*trace.Summary, error) {
	tracker := trace.NewTracker(o)
	for {
		e, err := r.Next()
		if err == nil {
			tracker.Push(e)
			continue
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
		summary := tracker.Finish()
		summary.Totals.Format, summary.Totals.Events = r.format.name(), r.format.records()
		return summary, nil
	}
}

func setMark(e *trace.Event, frame uint64, at trace.Time, m *trace.Mark) {
	*e = trace.Event{Kind: trace.Marked, Frame: frame, Time: at, Mark: m}
}

func setUndecodable(e *trace.Event, frame uint64, what string) {
	setMark(e, frame, 0, &trace.Mark{Kind: trace.MarkUndecodable, Name: what})
}
