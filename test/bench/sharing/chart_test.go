package sharing_test

import (
	"bytes"
	"fmt"
	"html"
	"strings"
)

// draw returns three bar charts, side by side, with a row for each policy.
func draw(results []result, source string) []byte {
	const labels, panel, bar, row, top = 170, 240, 150, 30, 44
	ideal := results[len(results)-1]
	panels := []struct {
		title, format string
		value         func(result) float64
	}{
		{"GPU hours used, of the ideal pool's", "%.1f%%", func(r result) float64 { return 100 * r.used / ideal.used }},
		{"Wait within guarantee, p95", "%.1f min", func(r result) float64 { return r.wait(0.95).Minutes() }},
		{"Work lost", "%.0f GPU h", func(r result) float64 { return r.lost }},
	}
	var svg bytes.Buffer
	width, height := labels+len(panels)*panel+10, top+len(results)*row+30
	text := func(x, y float64, style, words string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%.0f\"%s>%s</text>\n", x, y, style, html.EscapeString(words))
	}
	fmt.Fprintf(&svg, "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n", width, height)
	fmt.Fprintf(&svg, "<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n", width, height)
	for i, p := range panels {
		x, most := float64(labels+i*panel), 1.0
		for _, r := range results {
			most = max(most, p.value(r))
		}
		text(x, 26, ` font-weight="bold"`, p.title)
		for j, r := range results {
			y, length, colour := float64(top+j*row), max(bar*p.value(r)/most, 1), "#a9b4bd"
			if strings.HasPrefix(r.name, "Sharing") {
				colour = "#1f6fb2"
			}
			if i == 0 {
				text(labels-10, y+13, ` text-anchor="end"`, r.name)
			}
			fmt.Fprintf(&svg, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"18\" fill=%q/>\n", x, y, length, colour)
			text(x+length+6, y+13, "", fmt.Sprintf(p.format, p.value(r)))
		}
	}
	text(labels, float64(height-12), ` fill="#666"`, fmt.Sprintf("A simulation of 30 days, %d teams and %d GPUs, from %s.", teams, teams*guarantee, source))
	return append(svg.Bytes(), "</svg>\n"...)
}
