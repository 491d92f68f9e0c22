package tracefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/usbproof/usbproof/internal/usbmon"
	"github.com/usbproof/usbproof/trace"
)

// maxPreamble is how many foreign lines may come before the first event of a text capture.
const maxPreamble = 20

var errNotACapture = errors.New("this is not a capture: it is neither pcap, pcapng nor usbmon text")

// textFormat reads usbmon text. A line's number stands for its frame.
type textFormat struct {
	in        *bufio.Reader
	decoder   usbmon.TextDecoder
	line      uint64
	good, bad uint64
}

func newTextFormat(r io.Reader) *textFormat {
	return &textFormat{in: bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 1<<16)}
}

func (f *textFormat) name() string    { return "usbmon-text" }
func (f *textFormat) records() uint64 { return f.good + f.bad }

func (f *textFormat) next(e *trace.Event) error {
	for {
		raw, err := f.in.ReadSlice('\n')
		f.line++
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("line %d cannot be read: %w", f.line, err)
		}
		line := bytes.TrimSpace(raw)
		if len(line) == 0 || line[0] == '#' {
			if err != nil {
				return err
			}
			continue
		}
		e.Frame = f.line
		problem := f.decoder.Decode(line, e)
		switch {
		case problem == nil:
			f.good++
		case err != nil:
			return fmt.Errorf("the file is cut off in line %d", f.line)
		case f.good == 0 && f.bad == maxPreamble:
			return errNotACapture
		default:
			f.bad++
			setUndecodable(e, f.line, fmt.Sprintf("line %d is %v", f.line, problem))
		}
		return nil
	}
}

func (f *textFormat) refusal() error {
	if f.good == 0 {
		return errNotACapture
	}
	return nil
}
