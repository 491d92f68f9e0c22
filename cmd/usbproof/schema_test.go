package main

import (
	"bytes"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

func printedSchema(t *testing.T, kind string) []byte {
	t.Helper()
	var out bytes.Buffer
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs([]string{"rules", "schema", kind})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// validator checks YAML text as an editor would.
func validator(t *testing.T, kind string) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(printedSchema(t, kind)))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(regexp.MustCompile(`\$?\$\{(\w+)\}`).ReplaceAllString(text, "$1")), &root); err != nil {
			t.Fatal(err)
		}
		keepDatesAsText(&root)
		var value any // The validator takes untyped JSON.
		if err := root.Decode(&value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

// keepDatesAsText follows YAML 1.2, which editors use and which has no timestamps.
func keepDatesAsText(n *yaml.Node) {
	if n.Tag == "!!timestamp" {
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		keepDatesAsText(child)
	}
}

func TestSchemasAcceptTheFilesThatLoad(t *testing.T) {
	examples := extractExamples(t)
	for kind, patterns := range map[string][]string{
		"rules": {"../../rules/builtin/*.yaml", "../../*/testdata/*.rules.yaml", "../../examples/*/*.rules.yaml", "../../internal/lab/*.rules.yaml", filepath.Join(examples, "*.rules.yaml")},
		"test":  {"../../rules/testdata/*.test.yaml", filepath.Join(examples, "*.test.yaml")},
		"bench": {"../../examples/*/bench.yaml", "../../internal/lab/*.bench.yaml", "../../internal/lab/testdata/*.bench.yaml"},
	} {
		validate := validator(t, kind)
		for _, pattern := range patterns {
			for _, file := range glob(t, pattern) {
				if err := validate(read(t, file)); err != nil {
					t.Errorf("%s: %v", file, err)
				}
			}
		}
	}
}

func TestSchemasRefuseMistakes(t *testing.T) {
	for kind, texts := range map[string][]string{
		"rules": {
			`{rules: []}`,
			`{version: 1, rules: [{never: {status: stall}}]}`,
			`{version: 1, rules: [{name: a, nevr: {status: stall}}]}`,
			`{version: 1, rules: [{name: a, never: {not: {status: stal}}}]}`,
			`{version: 1, rules: [{name: a, measure: {type: bulk}, limits: {count: {p99: 1}}}]}`,
			`{version: 1, waive: [{rule: a, reason: b}]}`,
		},
		"test":  {`{version: 1, rules: [a], tests: [{name: a, trace: [{wait: 1s}], expect: {a: passes}}]}`},
		"bench": {`{version: 1, devices: [{id: "1209:0001"}]}`, `{version: 1, devices: [{name: a, workloads: {bulk: {inn: 0x81}}}]}`},
	} {
		validate := validator(t, kind)
		for _, text := range texts {
			if validate(text) == nil {
				t.Errorf("the %s schema accepts %s", kind, text)
			}
		}
	}
}
