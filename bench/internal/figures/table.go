package figures

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// Table is rows for standard output.
type Table struct{ writer *tabwriter.Writer }

// NewTable starts a table. Nothing shows until Print.
func NewTable(headings ...any) *Table {
	t := &Table{tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
	t.Row(headings...)
	return t
}

// Row adds a row.
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if figure, ok := cell.(float64); ok {
			cell = Number(figure)
		}
		texts[i] = fmt.Sprint(cell)
	}
	fmt.Fprintln(t.writer, strings.Join(texts, "\t"))
}

// Print shows the table, and an empty line.
func (t *Table) Print() {
	fmt.Fprintln(t.writer)
	_ = t.writer.Flush() // there is nowhere left to report to
}

// Number shows about as many digits as a measurement can vouch for.
func Number(value float64) string {
	if value >= 100 {
		return humanize.Comma(int64(value + 0.5))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// Bound is a target for a figure.
type Bound struct {
	limit float64
	upper bool
}

// AtLeast is met by limit and more.
func AtLeast(limit float64) Bound { return Bound{limit, false} }

// AtMost is met by limit and less.
func AtMost(limit float64) Bound { return Bound{limit, true} }

func (b Bound) String() string {
	if b.upper {
		return "at most " + Number(b.limit)
	}
	return "at least " + Number(b.limit)
}

// Verdict says whether a figure meets the target.
func (b Bound) Verdict(figure float64) string {
	if b.upper && figure <= b.limit || !b.upper && figure >= b.limit {
		return "met"
	}
	return "MISSED"
}
