package main

import (
	"bytes"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

const pagePath, chartPath = "../../docs/performance.md", "../../docs/performance.svg"

// updatePage rewrites the page's table, in the order of the contests. One with
// no result keeps its rows. The chart is drawn only from a whole set of results.
func updatePage(all []contest, results map[string][]row) {
	before, rest, found := strings.Cut(string(work.Must(os.ReadFile(pagePath))), tableHead)
	if !found {
		log.Fatalf("%s has no table of results", pagePath)
	}
	table, after, _ := strings.Cut(rest, "\n\n")
	old := rowsByContest(all, table)

	var headlines []row
	page := bytes.NewBufferString(before + tableHead)
	for _, c := range all {
		if results[c.name] == nil {
			page.WriteString(old[c.name])
		}
		printRows(page, results[c.name])
		headlines = append(headlines, results[c.name]...)
	}
	work.Check(os.WriteFile(pagePath, []byte(page.String()+"\n"+after), 0o644))
	if !slices.ContainsFunc(all, func(c contest) bool { return c.headline && results[c.name] == nil }) {
		work.Check(os.WriteFile(chartPath, drawChart(headlines), 0o644))
	}
}

// rowsByContest sorts a table's lines under the names of their contests.
func rowsByContest(all []contest, table string) map[string]string {
	rows, current := map[string]string{}, ""
	for line := range strings.SplitSeq(table, "\n") {
		name, _, _ := strings.Cut(strings.TrimPrefix(line, "| "), " | ")
		switch {
		case name == "": // another figure of the row above
		case slices.ContainsFunc(all, func(c contest) bool { return c.name == name }):
			current = name
		default: // a part of a contest
			current, _, _ = strings.Cut(name, ": ")
		}
		rows[current] += line + "\n"
	}
	return rows
}
