package rules

// Sources is the text of every file that a Set was loaded from, built-in packs
// included. A run stores it, so that it is judged the same way ever after.
type Sources struct {
	// Roots are the files that were asked for, and Files also has those that they include.
	Roots []string `json:"roots"`
	Files []Source `json:"files"`
}

// Source is one rule file.
type Source struct {
	Name string `json:"name"`
	Text string `json:"text"`
	// Includes has the Name of the file that each entry of its include list led to.
	Includes []string `json:"includes,omitempty"`
}
