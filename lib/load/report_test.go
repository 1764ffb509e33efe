package load

import (
	"strings"
	"testing"
)

func TestTheSpinnerBecomesABarWithTheFirstEstimate(t *testing.T) {
	var screen strings.Builder
	p := progress{out: &screen}
	p.show(0, 100)
	if shown := screen.String(); !strings.Contains(shown, "100 messages") || strings.Contains(shown, "%") {
		t.Errorf("with no estimate, it shows %q", shown)
	}
	p.show(0.5, 200)
	if shown := screen.String(); !strings.Contains(shown, "50%") {
		t.Errorf("half way, it shows %q", shown)
	}
}
