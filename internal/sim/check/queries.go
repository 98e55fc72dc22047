package check

import (
	"slices"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/replay"
)

// question is a query, and what a cold replay would have answered at each moment since it was asked.
type question struct {
	id      string
	answers []string
}

const unknown = "no such instance"

// Asked takes a query as it is sent, and returns what takes its answer. That must be neither stale nor ahead
// of what is stored.
func (j *Judge) Asked(id string) func(mail.Verdict) {
	q := &question{id, []string{j.inspect(id)}}
	j.questions = append(j.questions, q)
	return func(verdict mail.Verdict) {
		if !slices.Contains(j.questions, q) {
			return // the query was repeated, and its caller has gone
		}
		j.questions = slices.DeleteFunc(j.questions, func(other *question) bool { return other == q })
		answer := string(verdict.Output)
		if j.Counts["Query"]++; verdict.Refusal == mail.Unknown {
			answer = unknown
		}
		if answer != "" && !slices.Contains(q.answers, answer) {
			j.Fail(Replayable, "a query of %s is answered with %s, and its history gives %v", id, answer, q.answers)
		}
	}
}

func (j *Judge) widenQuestions(id string) {
	answer := ""
	for _, q := range j.questions {
		if q.id == id {
			if answer == "" {
				answer = j.inspect(id)
			}
			q.answers = append(q.answers, answer)
		}
	}
}

func (j *Judge) inspect(id string) string {
	r := j.current[id]
	if r == nil {
		return unknown
	}
	state, err := replay.Fold(r.all, replay.EventQueues{})
	if err != nil {
		return err.Error()
	}
	m := replay.Resume(replay.Options{Catalog: j.catalog}, state, r.all)
	defer m.Close()
	answer, _ := m.Query(script.Inspect.Name(), nil) // code that has not begun has none
	return string(answer)
}
