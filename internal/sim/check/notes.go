package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
)

func isScript(r *run) bool { return r.all[0].Name == script.Main.Name() }

// readBefore lists the notes that the code had read in earlier runs.
func readBefore(r *run) []string {
	state, _ := events.DecodePayload[script.State](r.all[0].Input) // a start whose input does not fit is refused
	return state.Read
}

// checkNotes is guarantee 6: an instance's notes only ever grow, by ones that are new and in order.
func (j *Judge) checkNotes(r *run) {
	if !isScript(r) {
		return
	}
	var all []string
	if r.all[0].Lineage != nil {
		all = readBefore(r)
	}
	for _, e := range r.standing {
		if e.Type == events.EventRaised && e.Name == script.Note.Name() {
			all = append(all, unquote(e.Input))
		}
	}
	if !begins(all, r.notes) {
		j.Fail(Delivery, "%s had the events %v, and now has %v", r.id, r.notes, all)
		return
	}
	for _, note := range all[len(r.notes):] {
		token := noteToken(r.id, note)
		j.takesEffect(r.life, token)
		if at := slices.IndexFunc(r.notes, func(earlier string) bool { return overtook(earlier, note) }); at >= 0 && j.byToken[token].copies == 1 {
			j.Fail(Delivery, "%s gets %s before %s", r.id, r.notes[at], note)
		}
		r.notes = append(r.notes, note)
	}
}

func begins(list, prefix []string) bool {
	return len(list) >= len(prefix) && slices.Equal(list[:len(prefix)], prefix)
}

func overtook(first, second string) bool {
	sender, a, _ := strings.Cut(first, "/")
	other, b, _ := strings.Cut(second, "/")
	m, _ := strconv.Atoi(a)
	n, _ := strconv.Atoi(b)
	return sender == other && m > n
}

// checkRead compares what the code of an instance that has ended has read with what it was given.
func (j *Judge) checkRead(r *run, read []string) {
	if unread := r.end.Unread[script.Note.Name()]; !begins(r.notes, read) || len(read)+unread != len(r.notes) {
		j.Fail(Delivery, "%s was given %v, read %v, and reports %d as unread", r.id, r.notes, read, unread)
	}
}
