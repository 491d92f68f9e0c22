// Package live follows this machine's USB stack without recording it.
package live

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/usbproof/usbproof/harness"
	"github.com/usbproof/usbproof/internal/usbmon"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

var busSyntax = regexp.MustCompile(`^(?:/dev/)?(?:usbmon)?([0-9]{1,2})$`)

// Follow passes the traffic of a bus, or of all if it is "", to o until the context ends. It calls idle whenever it has caught up.
func Follow(ctx context.Context, bus string, o trace.Observer, idle func()) (*trace.Summary, error) {
	number := 0
	if m := busSyntax.FindStringSubmatch(bus); m != nil {
		number, _ = strconv.Atoi(m[1])
	} else if bus != "" {
		return nil, fmt.Errorf("%q is not a bus, such as 1 or usbmon1; a capture that is still being written can be piped in, as with tail -c +1 -f FILE | usbproof show -", bus)
	}
	attached, err := harness.System().Attached(ctx, func(usb.ID, usb.Port) bool { return true })
	if err != nil {
		return nil, err
	}
	tracker := trace.NewTracker(o)
	for i := range attached {
		tracker.Push(&trace.Event{Kind: trace.Marked, Mark: &trace.Mark{Kind: trace.MarkDevice, Device: &attached[i]}})
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = usbmon.Follow(ctx, uint16(number), tracker.Push, func() {
		if idle(); tracker.Err() != nil {
			stop()
		}
	})
	if err != nil {
		return nil, err
	}
	return tracker.Finish(), tracker.Err()
}
