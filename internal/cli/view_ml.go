package cli

import (
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

func mlView(s v1alpha1.MLStatus) view {
	v := view{phase: string(s.Phase), message: s.Message, refused: s.Phase == v1alpha1.MLError}
	for _, c := range s.Components {
		// A release that failed is tried again, so a watch goes on.
		v.refused = v.refused && c.Reason != string(infra.AddonFailed)
		login := ""
		if c.LoginSecret != "" {
			login = "login in Secret " + c.LoginSecret
		}
		v.rows = append(v.rows, row{c.Name, c.Reason, joinFilled(", ", c.URL, login, c.Message)})
	}
	v.note("Warning", s.Warnings)
	return v
}
