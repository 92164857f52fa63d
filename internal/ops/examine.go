package ops

import (
	"context"

	"github.com/skerry-dev/skerry/internal/ops/doctor"
)

// Examine runs the doctor's checks on every host, or on the chosen one.
func (c *Connection) Examine(ctx context.Context, chosen string) ([]doctor.Finding, error) {
	findings := []doctor.Finding{}
	failure := c.EachHost(ctx, chosen, func(ctx context.Context, name string, host *Connection) error {
		if name == "" {
			findings = append(findings, doctor.Examine(ctx, host)...)
		} else {
			findings = append(findings, doctor.ExamineHost(ctx, name, host)...)
		}
		return nil
	})
	return findings, failure
}
