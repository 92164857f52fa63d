package sharing_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/test/must"
)

// A submission is one job of a trace. Its time counts from the month's start.
type submission struct {
	at, runs   time.Duration
	team, gpus int
}

func loadTrace(t testing.TB) (jobs []submission, source string) {
	if path := os.Getenv("SKERRY_GPU_TRACE"); path != "" {
		jobs, source = readOpenB(t, path), "Alibaba's 2023 GPU trace"
	} else {
		jobs, source = seededTrace(), "a seeded trace"
	}
	slices.SortStableFunc(jobs, func(a, b submission) int { return cmp.Compare(a.at, b.at) })
	return jobs, source
}

// readOpenB reads the last month of a pod list of Alibaba's cluster-trace-gpu-v2023.
// That month averages 20 GPUs, so it is laid over itself three times, a third of a
// month apart. It names no teams: pods that ask for the same CPU and memory get the same.
func readOpenB(t testing.TB, path string) (jobs []submission) {
	const copies = 3
	file, err := os.Open(path)
	must.Succeed(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	must.Succeed(t, err)
	number := func(row []string, column string) int {
		i := slices.Index(rows[0], column)
		if i < 0 {
			t.Fatalf("SKERRY_GPU_TRACE has no column %s: name a file like openb_pod_list_default.csv", column)
		}
		n, err := strconv.Atoi(cmp.Or(row[i], "-1")) // A pod that never ran has no scheduled_time.
		must.Succeed(t, err)
		return n
	}
	ran := slices.DeleteFunc(slices.Clone(rows[1:]), func(row []string) bool { return number(row, "num_gpu") < 1 || number(row, "scheduled_time") < 0 })
	last := 0
	for _, row := range ran {
		last = max(last, number(row, "creation_time"))
	}
	for _, row := range ran {
		at := month - time.Duration(last-number(row, "creation_time"))*time.Second
		for i := 0; i < copies && at > 0; i++ {
			jobs = append(jobs, submission{
				at: (at + time.Duration(i)*month/copies) % month, gpus: number(row, "num_gpu"),
				runs: time.Duration(max(number(row, "deletion_time")-number(row, "scheduled_time"), 1)) * time.Second,
				team: int(crc32.ChecksumIEEE(fmt.Append(nil, i, number(row, "cpu_milli"), number(row, "memory_mib"))) % teams),
			})
		}
	}
	return jobs
}

// seededTrace has each team submit in bursts, with a median run of 40 minutes.
func seededTrace() (jobs []submission) {
	random := rand.New(rand.NewPCG(1, 1))
	for team := range teams {
		for at := time.Duration(0); at < month; at += time.Duration(random.ExpFloat64() * float64(time.Duration(2+team)*time.Hour)) {
			for i := range 1 + random.IntN(16) {
				jobs = append(jobs, submission{
					at: at + time.Duration(i)*time.Minute, team: team, gpus: []int{1, 1, 1, 1, 1, 1, 2, 2, 4, 8}[random.IntN(10)],
					runs: time.Duration(math.Exp(random.NormFloat64()*1.3) * float64(40*time.Minute)),
				})
			}
		}
	}
	return jobs
}
