package console

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/skerry-dev/skerry/internal/ops"
)

// A chart is stacked bars of GPU hours, one for each day. Lengths are in percent,
// so that it fits any width while its text keeps its size.
type chart struct {
	Bars       []bar
	Grid, Days []tick
	Colours    palette
}

type bar struct {
	X, Y, Width, Height float64
	Colour, Title       string
}

type tick struct {
	At    float64
	Label string
}

const gridLines, dayLabels = 4, 4

func chartOf(accounts []ops.Account, period ops.Period, nameOf func(ops.Account) string) (c chart) {
	var days []time.Time
	var hours []map[string]float64
	var names []string
	highest := 0.0
	for day := period.From; !day.After(period.To); day = day.AddDate(0, 0, 1) {
		byName, sum := map[string]float64{}, 0.0
		for _, account := range accounts {
			used := account.Days[day.Format(time.DateOnly)]
			if h := (used.Own + used.Borrowed) / 3600; h > 0 {
				byName[nameOf(account)] += h
				sum += h
			}
		}
		days, hours, names, highest = append(days, day), append(hours, byName), slices.AppendSeq(names, maps.Keys(byName)), max(highest, sum)
	}
	if highest == 0 {
		return c
	}
	step, slot := roundUp(highest/gridLines), 100/float64(len(days))
	for i := range gridLines + 1 {
		c.Grid = append(c.Grid, tick{100 - 100*float64(i)/gridLines, fmt.Sprintf("%.6g", step*float64(i))})
	}
	c.Colours = paletteOf(names)
	every := (len(days) + dayLabels - 1) / dayLabels
	for i, day := range days {
		if (len(days)-1-i)%every == 0 {
			c.Days = append(c.Days, tick{slot * (float64(i) + 0.5), day.Format("2 Jan")})
		}
		y := 100.0
		for _, name := range slices.Sorted(maps.Keys(hours[i])) {
			height := 100 * hours[i][name] / (step * gridLines)
			y -= height
			c.Bars = append(c.Bars, bar{
				slot * (float64(i) + 0.14), y, slot * 0.72, height, c.Colours[name], fmt.Sprintf("%s, %s: %.1f GPU hours", name, day.Format("2 Jan"), hours[i][name]),
			})
		}
	}
	return c
}

// roundUp returns the next number that reads well on an axis.
func roundUp(n float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(n)))
	for _, factor := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if factor*power >= n {
			return factor * power
		}
	}
	return 10 * power
}
