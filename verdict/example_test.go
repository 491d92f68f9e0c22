package verdict_test

import (
	"fmt"

	"github.com/usbproof/usbproof/verdict"
)

// What could not be told never passes, and a proven fault outranks it.
func ExampleOverall() {
	var results []verdict.Result
	for _, next := range []verdict.Outcome{verdict.Pass, verdict.Inconclusive, verdict.Fail} {
		results = append(results, verdict.Result{Kind: verdict.Rule, Outcome: next})
		fmt.Println(verdict.Overall(results))
	}
	// Output:
	// pass
	// inconclusive
	// fail
}
