package reports_test

import (
	"log"
	"os"

	"github.com/usbproof/usbproof/reports"
	"github.com/usbproof/usbproof/verdict"
)

func ExampleAnnotations() {
	report := &verdict.Report{
		Verdict: verdict.Fail,
		Results: []verdict.Result{{Name: "no-stall", Device: "widget", Kind: verdict.Rule, Outcome: verdict.Fail, Message: "STALL on bulk IN 0x81"}},
	}
	if err := reports.Annotations(os.Stdout, report); err != nil {
		log.Fatal(err)
	}
	// Output: ::error title=FAIL no-stall on widget::STALL on bulk IN 0x81
}
