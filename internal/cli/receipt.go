package cli

import "github.com/durajet/durajet/pkg/client"

const undecided = `stored, not yet decided: no orchestrator has answered. If one refuses it, "durajet rejected" will say why.`

// receipt reports on a message to an instance, in the words of accepted if an orchestrator has taken it.
func (o output) receipt(id string, receipt client.Receipt, accepted string) error {
	sentence := accepted
	if !receipt.Decided {
		if sentence = id + ": " + undecided; o.json {
			o.note(sentence)
		}
	}
	return o.result(struct {
		ID      string `json:"id"`
		Decided bool   `json:"decided"`
	}{id, receipt.Decided}, []string{sentence})
}
