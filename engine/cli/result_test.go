package cli

import (
	"strings"
	"testing"

	"github.com/rltrain/rltrain/engine"
)

func TestASeedThatNeverSucceededCountsAmongTheSuccessRates(t *testing.T) {
	seeds := []engine.SeedSummary{{EvalReturn: new(1.0), SuccessRate: new(1.0)}, {EvalReturn: new(0.0)}, {}}
	if got := describeSuccess(seeds); !strings.HasPrefix(got, "eval success: 50") {
		t.Errorf("got %q", got)
	}
	if got := describeSuccess(seeds[1:]); got != "" {
		t.Errorf("with no success rates, got %q", got)
	}
}
