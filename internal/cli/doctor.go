package cli

import (
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/doctor"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a server and a hub, and say what to do about each problem",
		Long:  "Check a server and a hub, and say what to do about each problem. It exits 1 if it finds one; a warning is none.",
		Args:  argumentsAsInUse,
	}
	monitor := cmd.Flags().String("monitor", "", "the `URL` of the server's monitoring port, at which to ask whether it syncs every write")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var findings []doctor.Finding
		stage := "connection"
		err := withServer(cmd, func(nc *nats.Conn, settings *config.Settings) error {
			findings, stage = doctor.Server(cmd.Context(), nc, version(), *monitor), "hub"
			c, err := openHub(cmd.Context(), nc, settings)
			if err == nil {
				findings = append(findings, doctor.Hub(cmd.Context(), nc, c)...)
			}
			return err
		})
		if err != nil {
			findings = append(findings, doctor.Finding{Check: stage, Level: doctor.Problem, Detail: config.Redact(err.Error())})
		}
		var rows [][]string
		for _, f := range findings {
			rows = append(rows, []string{string(f.Level), f.Check, f.Detail})
		}
		if err = outputOf(cmd).result(findings, rows...); err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Problem }) {
			err = errors.New("there is a problem")
		}
		return err
	}
	return cmd
}
