package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/pkg/client"
)

type asker func(ctx context.Context, c *client.Client, id, name string, input json.RawMessage) (json.RawMessage, error)

func queryCommand() *cobra.Command {
	return askCommand("query <instance> <query> [input]", "Ask an instance's code a question, and write nothing",
		func(ctx context.Context, c *client.Client, id, name string, input json.RawMessage) (json.RawMessage, error) {
			return c.QueryJSON(ctx, id, name, input)
		})
}

func updateCommand() *cobra.Command {
	var key string
	cmd := askCommand("update <instance> <update> [input]", "Send an instance a request, and wait for its answer",
		func(ctx context.Context, c *client.Client, id, name string, input json.RawMessage) (json.RawMessage, error) {
			return c.UpdateJSON(ctx, id, name, input, client.WithKey(key))
		})
	keyFlag(cmd, "makes the update safe to repeat: those with one `key` are applied once", &key)
	return cmd
}

func askCommand(use, short string, ask asker) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Long: short + ". It prints the answer as JSON.\n\nThe input is optional. " + payloadHelp, Args: argumentsAsInUse}
	timeout := timeoutFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := readPayload(cmd, "input", args[2:])
		if err != nil {
			return err
		}
		return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
			ctx, cancel := timeout.limit(ctx)
			defer cancel()
			answer, err := ask(ctx, c, args[0], args[1], input)
			if err != nil {
				return err
			}
			return out.printJSON(answer)
		})
	}
	return cmd
}
