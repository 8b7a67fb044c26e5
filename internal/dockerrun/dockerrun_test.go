package dockerrun_test

import (
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/dockerrun"
)

func TestFlagsAreJudgedAndRepaired(t *testing.T) {
	for _, c := range []struct {
		args, repaired string
		faults         int
		unnamed        bool
	}{
		{"run -i --rm img -d -t", "run -i --rm img -d -t", 0, false},
		{"run --some-new-switch -i img", "run --some-new-switch -i img", 0, false},
		{"run -ie TZ=utc -v/data:/data --tty=false img", "run -ie TZ=utc -v/data:/data --tty=false img", 0, false},
		{"run -it --name a img", "run -i --name a img", 1, false},
		{"run -dit img", "run -i img", 2, false},
		{"run -dt img", "run -i img", 3, false},
		{"run -itp 80:80 img", "run -ip 80:80 img", 1, false},
		{"run --detach --interactive=false img", "run -i img", 2, false},
		{"--context far container run -e A img -i", "--context far container run -i -e A img -i", 1, false},
		{"run -i run -t img", "run -i img", 1, false},
		{"run -i --name a img", "run --rm -i img", 0, true},
		{"run -i --name=a --restart always img", "run -i --restart always img", 0, true},
	} {
		run, ok := dockerrun.Parse(`C:\bin\Docker.exe`, strings.Fields(c.args))
		if got := strings.Join(run.Repaired(c.unnamed), " "); !ok || got != c.repaired || len(run.Faults()) != c.faults {
			t.Errorf("%s has %v, and became %s", c.args, run.Faults(), got)
		}
	}
}

func TestOtherCommandsAreLeftAlone(t *testing.T) {
	for _, line := range []string{"docker", "docker exec -t box srv", "docker compose run srv", "docker mcp gateway run", "uv run srv"} {
		if words := strings.Fields(line); ok(dockerrun.Parse(words[0], words[1:])) {
			t.Errorf("%s was taken for docker run", line)
		}
	}
}

func ok(_ dockerrun.Run, parsed bool) bool { return parsed }
