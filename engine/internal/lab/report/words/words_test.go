package words

import (
	"math"
	"strconv"
	"testing"
)

func TestNumber(t *testing.T) {
	for value, want := range map[float64]string{
		500: "500.0", 21.34: "21.3", -1234.56: "-1234.6", 1000003.2: "1000003.2", 9.9996: "10.0", 1: "1.00",
		-0.01: "-0.0100", -0.0004: "-0.000400", 2.5e-9: "2.50e-09", 3e12: "3.00e+12", math.Copysign(0, -1): "0.0",
	} {
		if got := Number(value); got != want {
			t.Errorf("Number(%g) = %s, want %s", value, got, want)
		}
	}
	for power := -300; power <= 300; power++ {
		value := -1.2345 * math.Pow10(power)
		if read, err := strconv.ParseFloat(Number(value), 64); err != nil || math.Abs(read/value-1) > 0.005 {
			t.Errorf("Number(%g) = %s", value, Number(value))
		}
	}
}

func TestPercent(t *testing.T) {
	for share, want := range map[float64]string{math.Copysign(0, -1): "0%", 1: "100%", 0.4123: "41.2%", 0.0002: "0.0200%"} {
		if got := Percent(share); got != want {
			t.Errorf("Percent(%g) = %s, want %s", share, got, want)
		}
	}
}
