package rules

// AskEveryTime turns off the cells, so that a test can show that they change nothing.
func (c *Checker) AskEveryTime() { c.asksEveryTime = true }
