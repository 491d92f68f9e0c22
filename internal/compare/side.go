package compare

import (
	"slices"

	"github.com/usbproof/usbproof/internal/gate"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/verdict"
)

// side is a run or a capture, judged and sampled.
type side struct {
	*verdict.Report
	samples map[string]*sample
}

func readSide(options gate.Options, path string) (*side, error) {
	s := &side{samples: map[string]*sample{}}
	// A device's name is settled only at the end of its trace. In a run, all of its repeats go into one sample.
	options.Beside = func(benchName string) (trace.Observer, func(names []gate.Named)) {
		own := map[*trace.Device]*sample{}
		of := func(d *trace.Device) *sample {
			if own[d] == nil {
				if own[d] = s.samples[benchName]; own[d] == nil {
					own[d] = &sample{byKey: map[key]*series{}}
				}
				if benchName != "" {
					s.samples[benchName] = own[d]
				}
			}
			return own[d]
		}
		return sampler{of}, func(names []gate.Named) {
			for _, n := range names {
				s.samples[n.Name] = of(n.Device)
				s.samples[n.Name].descriptors = describe(n.Device)
			}
		}
	}
	var err error
	s.Report, err = gate.Check(options, path)
	return s, err
}

func (s *side) device(name string) (verdict.Device, bool) {
	if i := slices.IndexFunc(s.Devices, func(d verdict.Device) bool { return d.Name == name }); i >= 0 {
		return s.Devices[i], true
	}
	return verdict.Device{}, false
}
