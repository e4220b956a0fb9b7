package private

import (
	"regexp"
	"slices"
	"strings"
)

var (
	keyWords = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// These mean a credential wherever they stand in a key.
	sureKey = regexp.MustCompile(`pass(word|wd|phrase|code|key)|credential|authori[sz]ation|(api|access|secret|private|auth|ssh|licen[cs]e)key|connectionstring`)
	// These do as its last word: key_reward and token_budget are a task's numbers.
	lastWord = regexp.MustCompile(`^(.*(token|secret)s?|keys?|pass|pwd?|pin|otp|jwt|pat|auth|oauth|bearer|cookies?|creds?|dsn|sig|signature|session|login|licen[cs]e|webhook|mnemonic)$`)
	// These do anywhere in the key of a text.
	textWord = regexp.MustCompile(`^(token|secret|auth|pwd|jwt|bearer|cookie)$`)

	// A filler leaves the word before it the last, as in pin_code.
	fillers = strings.Fields("id code number value text str string hex hash header url pem")
	// A key with one of these first counts something, or names a part of an observation.
	harmless = strings.Fields("n num max min has use obs observation state goal reward action info image mask sort cache")
)

// credentialKey looks at every part of a dotted key, as all that a table named auth holds is a credential.
func credentialKey(key string, ofText bool) bool {
	for part := range strings.SplitSeq(key, ".") {
		words := strings.Fields(strings.ToLower(strings.Join(keyWords.FindAllString(part, -1), " ")))
		if sureKey.MatchString(strings.Join(words, "")) || ofText && slices.ContainsFunc(words, textWord.MatchString) {
			return true
		}
		for len(words) > 1 && slices.Contains(fillers, words[len(words)-1]) {
			words = words[:len(words)-1]
		}
		if len(words) > 0 && lastWord.MatchString(words[len(words)-1]) && !slices.Contains(harmless, words[0]) {
			return true
		}
	}
	return false
}

var (
	shaped = regexp.MustCompile(strings.Join([]string{
		`[A-Za-z][\w+.-]*://[^\s"']*@[^\s"']*`, // a URL with a user
		`[\w.-]+:[^\s"'@]+@[A-Za-z0-9-]*[A-Za-z(][^\s"']*`,
		`\b(Bearer|Basic|Token) +[\w.+/=-]*[\d_=][\w.+/=-]*`,
		`\b(sk|pk|rk|gh[opsur]|github_pat|glpat|hf|xox[a-z]|npm|pypi)[-_][\w-]{8,}`,
		`\b(AKIA|ASIA)[A-Z\d]{12,}|\bAIza[\w-]{20,}|\beyJ[\w-]{8,}[\w.-]*`,
		`(?s:-----BEGIN .*)`,
	}, "|"))
	// As in a URL's query, a connection string, a header, JSON, Python or a command line.
	assigned = regexp.MustCompile(`--([\w.-]+) +|([\w.-]+)(["']?\s*=|["']\s*:|:\s)\s*`)
	operand  = regexp.MustCompile(`^("[^"]*"?|'[^']*'?|((?i:bearer|basic|token) +)?[^\s&;,]+)`)
)

// replaceCredentials finds those that their shape, or the name before them, gives away.
func replaceCredentials(text string, standIn func(string) string) string {
	var b strings.Builder
	for {
		m := assigned.FindStringSubmatch(text)
		if m == nil {
			return shaped.ReplaceAllStringFunc(b.String()+text, standIn)
		}
		end := strings.Index(text, m[0]) + len(m[0])
		b.WriteString(text[:end])
		text = text[end:]
		inSentence := m[3] == ": " && slices.Contains([]string{"key", "pass"}, strings.ToLower(m[2]))
		if value := operand.FindString(text); value != "" && !inSentence && !strings.HasPrefix(value, markStart) && credentialKey(m[1]+m[2], false) {
			b.WriteString(standIn(value))
			text = text[len(value):]
		}
	}
}

var (
	longRun = regexp.MustCompile(`[A-Za-z\d]{16,}|[A-Za-z\d+/]{32,}|(?i:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})`)
	// A word, or a number.
	piece = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
)

// replaceRandom finds the long runs that are hexadecimal, or whose pieces average under 3.5 characters. Those of a name
// such as HalfCheetahBulletEnv are longer.
func replaceRandom(text string, standIn func(string) string) string {
	return longRun.ReplaceAllStringFunc(text, func(run string) string {
		pieces := len(piece.FindAllString(run, -1))
		if isHex := strings.Trim(run, "0123456789abcdefABCDEF-") == ""; isHex && pieces > 1 || len(run) >= 20 && 7*pieces > 2*len(run) {
			return standIn(run)
		}
		return run
	})
}

// isCredential takes a text or a number.
func isCredential(key string, value any) bool {
	text, isText := value.(string)
	return credentialKey(key, isText) || isText && replaceRandom(replaceCredentials(text, unnumbered), unnumbered) != text
}
