package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/usbproof/usbproof/trace"
)

// StandardInput is the path that stands for it.
const StandardInput = "-"

// part is one file of a capture.
type part struct {
	path  string
	start trace.Time
	// followsGap is set if the files' names show that one is missing before it.
	followsGap bool
}

// Open reads the files of one capture as one trace, with its frames numbered
// throughout. The files of a rotated capture may be named in any order, unless
// they are not pcap or pcapng, or are pipes. Errors name the file. Close the Reader when done.
func Open(paths ...string) (*Reader, error) {
	if len(paths) == 0 {
		return nil, errors.New("no capture file is named")
	}
	r, rereadable := &Reader{}, true
	for _, path := range paths {
		r.parts = append(r.parts, part{path: path})
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != StandardInput {
			r.size += info.Size()
		} else {
			rereadable = false
		}
	}
	if !rereadable {
		r.size = 0
	} else if len(paths) > 1 {
		if err := r.orderParts(); err != nil {
			return nil, err
		}
	}
	if err := r.nextPart(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) nextPart() error {
	r.Close()
	path, file := r.parts[0].path, os.Stdin
	if r.parts, r.name = r.parts[1:], "standard input"; path != StandardInput {
		opened, err := os.Open(path)
		if err != nil {
			return err
		}
		file, r.name, r.closers = opened, path, append(r.closers, func() { _ = opened.Close() }) // It was only read.
	}
	r.plain, r.before = nil, r.read.Load()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && path != StandardInput {
		r.plain = io.NewSectionReader(file, 0, info.Size())
	}
	return r.named(r.begin(file))
}

// orderParts sorts by time, since neither a shell's order nor a ring's numbers are that of the recording.
func (r *Reader) orderParts() error {
	timed := true
	for i := range r.parts {
		start, dated, err := startOf(r.parts[i].path)
		if err != nil {
			return err
		}
		// A file with no records stays behind the one that was named before it.
		if r.parts[i].start, timed = start, timed && dated; start == 0 && i > 0 {
			r.parts[i].start = r.parts[i-1].start + 1
		}
	}
	if timed {
		slices.SortStableFunc(r.parts, func(a, b part) int { return cmp.Compare(a.start, b.start) })
	}
	for i := 1; i < len(r.parts); i++ {
		before, p := r.parts[i-1], &r.parts[i]
		if filepath.Clean(before.path) == filepath.Clean(p.path) {
			return fmt.Errorf("%s is named twice", p.path)
		}
		series, number := numberOf(p.path)
		if same, previous := numberOf(before.path); series != "" && series == same && number != previous+1 && number != 0 {
			p.followsGap = !r.hasNumbersBetween(series, previous, number)
		}
	}
	return nil
}

// hasNumbersBetween allows for files that have no time to be sorted by, or all the same one.
func (r *Reader) hasNumbersBetween(series string, a, b int) bool {
	found := 0
	for _, p := range r.parts {
		if s, n := numberOf(p.path); s == series && n > min(a, b) && n < max(a, b) {
			found++
		}
	}
	return found >= max(a, b)-min(a, b)-1
}

func startOf(path string) (start trace.Time, dated bool, err error) {
	r, err := Open(path)
	if err != nil {
		return 0, false, err
	}
	defer r.Close()
	f, dated := r.format.(*packetFormat)
	for dated && !f.record.Packet && f.container.Next(&f.record) == nil {
		start = f.record.Time
	}
	return start, dated, nil
}

// numbered matches the names that dumpcap and editcap give the parts of a capture, and those that tcpdump does.
var numbered = regexp.MustCompile(`^(?:(.*)_([0-9]{5})_[0-9]{14}\..*|(.*\.(?:pcapng|pcap|cap))([0-9]{0,6})(?:\.gz|\.zst)?)$`)

func numberOf(path string) (series string, number int) {
	m := numbered.FindStringSubmatch(path)
	if m == nil {
		return "", 0
	}
	number, _ = strconv.Atoi(m[2] + m[4]) // tcpdump's first file has no number.
	return m[1] + m[3], number
}
