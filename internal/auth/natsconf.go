package auth

import (
	"fmt"
	"strconv"
	"strings"
)

// NATSConfig writes users as the authorization block of a nats-server config file.
func NATSConfig(users []User) string {
	var conf strings.Builder
	conf.WriteString("# Made by 'mcpx token permissions'. Include it in each server's config, and reload them.\n")
	conf.WriteString("authorization {\n  users = [\n")
	for _, u := range users {
		fmt.Fprintf(&conf, "    {\n      user: %q\n      password: %q\n      permissions {\n", u.Name, u.Password)
		writeSubjects(&conf, "publish", u.Publish)
		writeSubjects(&conf, "subscribe", u.Subscribe)
		conf.WriteString("      }\n    }\n")
	}
	conf.WriteString("  ]\n}\n")
	return conf.String()
}

func writeSubjects(conf *strings.Builder, action string, subjects Subjects) {
	fmt.Fprintf(conf, "        %s {\n", action)
	list := func(name string, items []string) {
		if len(items) == 0 {
			return
		}
		fmt.Fprintf(conf, "          %s: [\n", name)
		for _, item := range items {
			conf.WriteString("            " + strconv.Quote(item) + "\n")
		}
		conf.WriteString("          ]\n")
	}
	list("allow", subjects.Allow)
	list("deny", subjects.Deny)
	conf.WriteString("        }\n")
}
