package gate

import (
	"github.com/usbproof/usbproof/trace"
)

// both shows a trace to a second observer too.
type both struct {
	trace.HostObserver
	other trace.Observer
}

func (b both) Submitted(t *trace.Transfer) {
	b.HostObserver.Submitted(t)
	b.other.Submitted(t)
}

func (b both) Ended(t *trace.Transfer) {
	b.HostObserver.Ended(t)
	b.other.Ended(t)
}

func (b both) BusEvent(e *trace.BusEvent) {
	b.HostObserver.BusEvent(e)
	b.other.BusEvent(e)
}

func (b both) PhaseChanged(p *trace.Phase, at trace.Time) {
	b.HostObserver.PhaseChanged(p, at)
	b.other.PhaseChanged(p, at)
}

func (b both) Gap(g trace.Gap) {
	b.HostObserver.Gap(g)
	b.other.Gap(g)
}
