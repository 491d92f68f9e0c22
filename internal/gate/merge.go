package gate

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usbproof/usbproof/verdict"
)

// Release is what a set of runs has to show.
type Release struct {
	// Expected lists the devices that must have sent a run, each as NAME or NAME@HOST.
	Expected []string
	Images   []Image
}

// Image is the firmware that a device must have run. One without a Device is for all that have no other.
type Image struct {
	Device, SHA256 string
}

// Merge judges run folders afresh, and joins them. A device is named NAME@HOST. A folder that cannot be read is inconclusive.
func Merge(release Release, options Options, dirs ...string) *verdict.Report {
	merged := &verdict.Report{Schema: verdict.Schema, Devices: []verdict.Device{}, Captures: []verdict.Capture{}}
	var runs []string
	var sent []verdict.Device
	for _, dir := range dirs {
		report, err := checkRun(options, dir)
		if err != nil {
			merged.Results = append(merged.Results, releaseResult("run "+dir, "", verdict.Inconclusive, err.Error()))
			continue
		}
		// Two runs from one host are told apart by a number.
		host := cmp.Or(report.Host, "unknown")
		for n := 2; slices.ContainsFunc(report.Devices, func(d verdict.Device) bool { return slices.Contains(runs, d.Name+"@"+host) }); n++ {
			host = fmt.Sprintf("%s#%d", report.Host, n)
		}
		for _, d := range report.Devices {
			sent, runs = append(sent, d), append(runs, d.Name+"@"+host)
			if r, due := release.checkImage(d); due {
				report.Results = append(report.Results, r)
			}
		}
		adopt(merged, report, host, filepath.ToSlash(dir))
	}
	merged.Results = append(merged.Results, release.checkPresence(sent)...)
	Conclude(merged)
	return merged
}

func checkRun(options Options, dir string) (*verdict.Report, error) {
	if !isFolder(dir) {
		return nil, fmt.Errorf("%s is not a run folder", dir)
	}
	return Check(options, dir)
}

func adopt(merged, report *verdict.Report, host, dir string) {
	merged.Simulated = merged.Simulated || report.Simulated
	if merged.Started.IsZero() || report.Started.Before(merged.Started) {
		merged.Started = report.Started
	}
	for _, d := range report.Devices {
		d.Name += "@" + host
		merged.Devices = append(merged.Devices, d)
	}
	for _, c := range report.Captures {
		c.File = path.Join(dir, c.File)
		merged.Captures = append(merged.Captures, c)
	}
	for _, r := range report.Results {
		if r.Device != "" {
			r.Device += "@" + host
		} else {
			r.Name += " " + dir
		}
		r.Captures = slices.Clone(r.Captures)
		for i, file := range r.Captures {
			r.Captures[i] = path.Join(dir, file)
		}
		merged.Results = append(merged.Results, r)
	}
	for _, note := range report.Notes {
		merged.Notes = append(merged.Notes, host+": "+note)
	}
}

func releaseResult(name, device string, outcome verdict.Outcome, message string) verdict.Result {
	return verdict.Result{Name: name, Device: device, Kind: verdict.Rig, Outcome: outcome, Message: message}
}

func isNamed(d verdict.Device, name string) bool { return name == d.Name || name == d.Name+"@"+d.Host }

func (r Release) checkImage(d verdict.Device) (result verdict.Result, due bool) {
	i := slices.IndexFunc(r.Images, func(image Image) bool { return isNamed(d, image.Device) })
	if i < 0 {
		i = slices.IndexFunc(r.Images, func(image Image) bool { return image.Device == "" })
	}
	switch {
	case len(r.Images) == 0:
		return result, false
	case i < 0:
		return releaseResult("image", d.Name, verdict.Inconclusive, "no --image is given for this device"), true
	case d.ImageSHA256 == "":
		return releaseResult("image", d.Name, verdict.Inconclusive, "the run does not show which image the device ran; that takes firmware.image and a boot"), true
	case !strings.EqualFold(d.ImageSHA256, r.Images[i].SHA256):
		return releaseResult("image", d.Name, verdict.Inconclusive, fmt.Sprintf("it ran the image %.12s, and %.12s is being released", d.ImageSHA256, r.Images[i].SHA256)), true
	}
	return releaseResult("image", d.Name, verdict.Pass, fmt.Sprintf("it ran %.12s, which is being released", d.ImageSHA256)), true
}

func (r Release) checkPresence(sent []verdict.Device) (results []verdict.Result) {
	expected := slices.Clone(r.Expected)
	for _, image := range r.Images {
		if image.Device != "" && !slices.Contains(expected, image.Device) {
			expected = append(expected, image.Device)
		}
	}
	for _, name := range expected {
		result := releaseResult("expected "+name, "", verdict.Pass, "it sent a run")
		if !slices.ContainsFunc(sent, func(d verdict.Device) bool { return isNamed(d, name) }) {
			result.Outcome, result.Message = verdict.Inconclusive, name+" sent no run"
		}
		results = append(results, result)
	}
	return results
}
