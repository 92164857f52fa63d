package setup

import (
	"fmt"
	"testing"
	"time"
)

func TestALargerBurstNeverMakesProgressWaitLonger(t *testing.T) {
	// waitAfter returns how long progress waits once urgent updates have taken all that they may.
	waitAfter := func(burst int) time.Duration {
		breakers := NewBreakers(burst)
		for range burst {
			breakers.admit("a", urgentReserve, false, start)
		}
		return breakers.admit("a", progressReserve, false, start)
	}
	usual := waitAfter(DefaultBreakerBurst)
	if usual <= 0 || usual > 75*time.Second {
		t.Fatalf("at the default burst progress waits %s, want some time under 75s", usual)
	}
	for _, burst := range []int{20, 200, 2000} {
		t.Run(fmt.Sprint(burst), func(t *testing.T) {
			if wait := waitAfter(burst); wait <= 0 || wait > usual {
				t.Errorf("progress waits %s, want some time up to the default's %s", wait, usual)
			}
		})
	}
}
