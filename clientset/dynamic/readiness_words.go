package dynamic

import (
	"regexp"
	"slices"
	"strings"
)

// meaning is what a condition or a phase says about its object.
type meaning int

const (
	unknown meaning = iota
	good
	bad // in trouble, or not finished
)

func goodIf(holds bool) meaning {
	if holds {
		return good
	}
	return bad
}

// Operators name their conditions and phases freely, but from few words.
var (
	successWords = vocabulary(`ready available healthy synced synchronized reconciled succeeded success successful complete
		completed accepted admitted programmed established installed deployed applied bound provisioned valid`)
	// These are good as phases, but a healthy object may have them as false conditions.
	steadyWords  = vocabulary(`running active green ok online up stable enabled initialized created done finished operational passed`)
	troubleWords = vocabulary(`degraded failed failing failure error errors errored stalled invalid unhealthy unavailable unready
		missing conflicted rejected denied aborted terminal recoverable irreconcilable lost red`)
	unfinishedWords = vocabulary(`progressing progress reconciling pending waiting queued submitted creating initializing starting
		provisioning installing deploying applying updating upgrading migrating scaling restarting rolling issuing promoting
		expanding stopping deleting terminating`)
	// These are the states of an object that its owner has switched off.
	offWords  = vocabulary(`inactive suspended paused stopped disabled hibernated`)
	negations = vocabulary(`no not non`)
	// These words make a condition a piece of news, as in UpdateAvailable.
	newsWords = vocabulary(`update updates upgrade version`)
	// These words mean that a field is not about the present state.
	otherTimes = vocabulary(`last previous desired target`)

	// These are the reasons of a false condition about a feature that is not in use.
	notInUse = regexp.MustCompile(`Disabled|Not(Enabled|Required|Needed|Configured|Applicable)`)
	word     = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+(?:\b|_)`)
)

type words map[string]bool

func vocabulary(text string) words {
	set := words{}
	for w := range strings.FieldsSeq(text) {
		set[w] = true
	}
	return set
}

func (set words) anyOf(list []string) bool {
	return slices.ContainsFunc(list, func(w string) bool { return set[w] })
}

// wordsOf splits "NotReady", "NOT_READY" and "not ready" alike.
func wordsOf(text string) []string {
	list := word.FindAllString(text, -1)
	for i, w := range list {
		list[i] = strings.ToLower(strings.TrimSuffix(w, "_"))
	}
	return list
}

func meaningOfCondition(c condition) meaning {
	name := c.name()[strings.LastIndexAny(c.name(), "/.")+1:]
	list := wordsOf(name)
	// Types in lower case are past phases, which stay true once they have been.
	if len(list) == 0 || name == strings.ToLower(name) && name != "ready" {
		return unknown
	}
	last, raised := list[len(list)-1], c.isTrue() || c.status() == "" // some list a condition only while it holds
	switch {
	case last == "warning" || last == "available" && newsWords.anyOf(list):
		return unknown
	case negations.anyOf(list):
		if successWords[last] {
			return goodIf(!raised)
		}
		return unknown
	case name == "Progressing":
		// Deployments, and what copies them, keep it true after a rollout and make it false on failure.
		reason := wordsOf(c.reason())
		if raised {
			return goodIf(successWords.anyOf(reason) && !negations.anyOf(reason) && !unfinishedWords.anyOf(reason))
		}
		return goodIf(!troubleWords.anyOf(reason) && !slices.Contains(reason, "exceeded"))
	case successWords[last] || name == "ResolvedRefs" || strings.HasSuffix(name, "UpToDate"):
		if !raised && len(list) > 1 && notInUse.MatchString(c.reason()) {
			return unknown
		}
		return goodIf(raised)
	case troubleWords.anyOf(list) || unfinishedWords[list[0]] || unfinishedWords[last]:
		return goodIf(!raised)
	}
	return unknown
}

func meaningOfPhase(phase string) meaning {
	const maxWords = 6 // more is a sentence, which single words do not explain
	if head, _, explained := strings.Cut(strings.ReplaceAll(phase, ",", ":"), ":"); explained && meaningOfPhase(head) == bad {
		return bad // as in "Error: the key is missing"
	}
	switch list := wordsOf(phase); {
	case len(list) == 0 || len(list) > maxWords:
		return unknown
	case negations.anyOf(list):
		if successWords.anyOf(list) || steadyWords.anyOf(list) {
			return bad
		}
		return unknown
	case troubleWords.anyOf(list) || unfinishedWords.anyOf(list):
		return bad
	case successWords.anyOf(list) || steadyWords[list[len(list)-1]]:
		return good
	}
	return unknown
}
