package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/durajet/durajet/internal/testport"
)

const dockerfile = `FROM scratch
COPY chaos /
USER 65532:65532
ENTRYPOINT ["/chaos"]
`

// compose runs configs/docker-compose.cluster.yml, under a project name and on ports of its own.
type compose struct {
	settings
	project    string // and the name of the roles' image
	command    []string
	env        []string
	addresses  []string
	containers map[node]string
}

func newCompose(s settings) *compose {
	return &compose{settings: s, project: filepath.Base(s.dir), containers: map[node]string{}}
}

func (c *compose) up() error {
	root, err := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/durajet/durajet"))
	if err != nil {
		return err
	}
	if err := c.buildImage(root); err != nil {
		return err
	}
	c.env = []string{"CHAOS_DIR=" + c.dir, "CHAOS_IMAGE=" + c.project, fmt.Sprintf("CHAOS_USER=%d:%d", os.Getuid(), os.Getgid())}
	for i := range c.servers {
		port := testport.Free()
		c.addresses, c.env = append(c.addresses, "nats://127.0.0.1:"+strconv.Itoa(port)), append(c.env, fmt.Sprintf("NATS_PORT_%d=%d", i+1, port))
	}
	if c.command = []string{"docker", "compose"}; runCommand("docker", "compose", "version") != nil {
		c.command = []string{"docker-compose"}
	}
	c.command = append(c.command, "--project-name", c.project,
		"--file", filepath.Join(root, "configs/docker-compose.cluster.yml"), "--file", filepath.Join(root, "test/chaos/compose.override.yml"))
	if _, err := c.compose("up", "--detach", "--no-build"); err != nil {
		return err
	}
	for _, n := range c.allNodes() {
		service, index := string(n.role), n.index
		if n.role == serverRole {
			service, index = n.String(), 0
		}
		listed, err := output(exec.Command("docker", "ps", "--all", "--quiet",
			"--filter", "label=com.docker.compose.project="+c.project, "--filter", "label=com.docker.compose.service="+service,
			"--filter", "label=com.docker.compose.container-number="+strconv.Itoa(index+1)))
		if err != nil || listed == "" {
			return errors.Join(fmt.Errorf("%s has no container", n), err)
		}
		c.containers[n] = listed
	}
	return nil
}

func (c *compose) buildImage(root string) error {
	dir := filepath.Join(c.dir, "image")
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(dir, "chaos"), "./test/chaos")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if _, err := output(build); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o600); err != nil {
		return err
	}
	return runCommand("docker", "build", "--tag", c.project, dir)
}

func (c *compose) compose(args ...string) (string, error) {
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Args, cmd.Env = append(cmd.Args, args...), append(os.Environ(), c.env...)
	return output(cmd)
}

func (c *compose) down() (err error) {
	if c.command == nil {
		return nil
	}
	for n := range c.containers {
		err = errors.Join(err, os.WriteFile(c.logPath(n), []byte(c.logOf(n)), 0o600))
	}
	_, downErr := c.compose("down", "--volumes", "--timeout", "0")
	return errors.Join(err, downErr, runCommand("docker", "rmi", c.project))
}

func (c *compose) urls() []string        { return c.addresses }
func (c *compose) start(n node) error    { return runCommand("docker", "start", c.containers[n]) }
func (c *compose) process(n node) string { return c.containers[n] }

func (c *compose) signal(n node, signal syscall.Signal) error {
	return runCommand("docker", "kill", "--signal", strconv.Itoa(int(signal)), c.containers[n])
}

func (c *compose) running(n node) bool {
	state, _ := output(exec.Command("docker", "inspect", "--format", "{{.State.Running}}", c.containers[n]))
	return state == "true"
}

// heal does Docker's part for a server: it runs the health check, and starts the server if that has ended it.
func (c *compose) heal(n node) error {
	if !c.running(n) {
		return errors.Join(errors.New("it has ended"), c.start(n))
	}
	health, err := exec.Command("docker", "exec", c.containers[n], "sh", "/etc/nats/health.sh").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, health)
	}
	return nil
}

func (c *compose) cut(n node) error {
	return runCommand("docker", "network", "disconnect", c.networkOf(n), c.containers[n])
}

func (c *compose) mend(n node) error {
	alias := strings.Replace(n.String(), string(serverRole), "route", 1)
	return runCommand("docker", "network", "connect", "--alias", alias, c.networkOf(n), c.containers[n])
}

func (c *compose) networkOf(n node) string {
	if n.role == serverRole {
		return c.project + "_routes"
	}
	return c.project + "_default"
}

func (c *compose) logOf(n node) string {
	log, _ := exec.Command("docker", "logs", c.containers[n]).CombinedOutput() // an error is in the output
	return string(log)
}
