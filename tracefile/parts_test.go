package tracefile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/usbproof/usbproof/internal/sketch"
	"github.com/usbproof/usbproof/internal/transcode"
	"github.com/usbproof/usbproof/tracefile"
	"github.com/usbproof/usbproof/usb"
)

// rotated is six reads with one id in four files, the first three of which end in the middle of a read.
func rotated() (parts [][]byte) {
	s := sketch.New()
	for range 6 {
		s.Add(sketch.Transfer{Type: usb.Bulk, Endpoint: 0x81, Length: 8, Latency: time.Millisecond})
	}
	events := s.Events()
	for i := range events {
		events[i].ID = 1
	}
	for _, cut := range [][2]int{{0, 3}, {3, 5}, {5, 9}, {9, 12}} {
		parts = append(parts, sketch.Pcapng(events[cut[0]:cut[1]]))
	}
	return parts
}

func TestTheFilesOfARotatedCaptureAreOneTrace(t *testing.T) {
	p := rotated()
	const whole = "6 transfers up to frame 12, 0 losses"
	type file struct {
		name    string
		content []byte
	}
	for name, c := range map[string]struct {
		files []file
		want  string
	}{
		"in any order":              {[]file{{"c", p[2]}, {"a", p[0]}, {"d", gzipped(p[3])}, {"b", p[1]}}, whole},
		"a tcpdump ring":            {[]file{{"u.pcap0", p[2]}, {"u.pcap1", p[3]}, {"u.pcap2", p[0]}, {"u.pcap3", p[1]}}, whole},
		"one with no end":           {[]file{{"a", p[0]}, {"b", sketch.Pcapng(nil)}, {"c", p[1]}, {"d", p[2]}, {"e", p[3]}}, whole},
		"a tcpdump file is missing": {[]file{{"u.pcap", p[0]}, {"u.pcap2", p[2]}, {"u.pcap3", p[3]}}, "1 losses"},
		"a dumpcap file is missing": {
			[]file{{"u_00001_20260101000000.pcapng", p[0]}, {"u_00002_20260101000001.pcapng", p[1]}, {"u_00004_20260101000003.pcapng", p[3]}}, "1 losses",
		},
		"one is cut":        {[]file{{"a", p[0]}, {"b", p[1][:len(p[1])-9]}, {"c", p[2]}}, "b: the file is cut off"},
		"one is no capture": {[]file{{"a", p[0]}, {"b", []byte("notes\n")}}, "b: its format is not that of the file before it"},
		"one twice":         {[]file{{"a", p[0]}, {"a", p[0]}}, "a is named twice"},
	} {
		dir := t.TempDir()
		var paths []string
		for _, f := range c.files {
			paths = append(paths, filepath.Join(dir, f.name))
			if err := os.WriteFile(paths[len(paths)-1], f.content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := tell(paths); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func tell(paths []string) string {
	r, err := tracefile.Open(paths...)
	if err != nil {
		return err.Error()
	}
	defer r.Close()
	var x transcode.Traffic
	s, err := r.Track(&x)
	if err != nil {
		return err.Error()
	}
	if read, size := r.Progress(); read != size {
		return fmt.Sprintf("read %d of %d bytes", read, size)
	}
	return fmt.Sprintf("%d transfers up to frame %d, %d losses %s", len(x.Transfers), x.Transfers[len(x.Transfers)-1].Frame(), s.UncountedLosses, s.Cut)
}
