package tracefile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/usbproof/usbproof/internal/pcap"
	"github.com/usbproof/usbproof/internal/usbmon"
	"github.com/usbproof/usbproof/trace"
)

// packetFormat reads pcap and pcapng.
type packetFormat struct {
	container *pcap.Reader
	record    pcap.Record
	decoder   usbmon.Decoder
	packets   uint64
	// again is set while the record has been reported only for the drops before it.
	again bool
}

func (f *packetFormat) name() string    { return "usbmon" }
func (f *packetFormat) records() uint64 { return f.packets }

func isUsbmon(link uint16) bool { return link == pcap.LinkUSBLinux || link == pcap.LinkUSBLinuxMmapped }

// unreadUSB names the USB link types that have no decoder.
func unreadUSB(link uint16) string {
	switch link {
	case 186:
		return "FreeBSD USB"
	case 249:
		return "USBPcap"
	case 266:
		return "macOS USB"
	case 288, 293, 294, 295:
		return "wire-level USB"
	}
	return ""
}

func (f *packetFormat) next(e *trace.Event) error {
	r := &f.record
	for {
		if !f.again {
			if err := f.container.Next(r); err != nil {
				return err
			}
			if r.Packet {
				f.packets++
			}
			if r.Dropped > 0 && isUsbmon(r.Link) {
				loss := &trace.Mark{Kind: trace.MarkLossBefore, Count: int(min(r.Dropped, math.MaxInt32))}
				if f.again = r.Packet; r.Packet {
					loss.Kind = trace.MarkLoss
				}
				setMark(e, r.Frame, 0, loss)
				return nil
			}
		}
		if f.again = false; r.Packet && f.decode(e) {
			return nil
		}
	}
}

// decode reports false for a packet that has nothing to do with USB.
func (f *packetFormat) decode(e *trace.Event) bool {
	r := &f.record
	switch {
	case isUsbmon(r.Link):
		headerSize := usbmon.HeaderSize
		if r.Link == pcap.LinkUSBLinux {
			headerSize = usbmon.ShortHeaderSize
		}
		e.Frame, e.Time, e.Source = r.Frame, r.Time, r.Interface
		if err := f.decoder.Decode(r.Data, headerSize, e); err != nil {
			setUndecodable(e, r.Frame, fmt.Sprintf("frame %d is %v", r.Frame, err))
		}
	case r.Link == pcap.LinkExportedPDU:
		mark := pcap.DecodeMark(r.Data)
		if mark == nil {
			return false
		}
		setMark(e, r.Frame, r.Time, mark)
	case unreadUSB(r.Link) != "":
		setUndecodable(e, r.Frame, fmt.Sprintf("frame %d is %s, which usbproof does not read", r.Frame, unreadUSB(r.Link)))
	default:
		return false
	}
	return true
}

func (f *packetFormat) refusal() error {
	links := f.container.Links
	if slices.ContainsFunc(links, isUsbmon) {
		return nil
	}
	for _, link := range links {
		if name := unreadUSB(link); name != "" {
			return fmt.Errorf("this is a %s capture (link type %d), and usbproof reads only Linux usbmon captures", name, link)
		}
	}
	if len(links) == 0 {
		return errors.New("the file declares no capture interface")
	}
	return fmt.Errorf("this is no USB capture: it has link type %d, where usbmon has 220 or 189", links[0])
}
