package cli

import (
	"context"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
)

func (a *app) open() *cobra.Command {
	var conversation string
	var linkOnly bool
	cmd := &cobra.Command{Use: "open", Short: "Open the console in a browser, signed in", Args: cobra.NoArgs}
	cmd.Flags().StringVar(&conversation, "context", "", "open the conversation with this `id`")
	cmd.Flags().BoolVar(&linkOnly, "print", false, "print the link, and start no browser")
	cmd.RunE = a.withHost(func(ctx context.Context, c *client.Client, _ []string) error {
		if strings.HasPrefix(c.URL, "unix:") {
			return errors.New("the host listens on a Unix socket, which a browser cannot reach; set listen to 127.0.0.1:7420")
		}
		code, err := c.SignInCode(ctx)
		if err != nil {
			return err
		}
		link := c.URL + "/#code=" + url.QueryEscape(code)
		if conversation != "" {
			link += "&context=" + url.QueryEscape(conversation)
		} else if cwd, err := folder(""); err == nil {
			link += "&cwd=" + url.QueryEscape(cwd)
		}
		if !linkOnly && browse(link) {
			a.err.Say(display.Plain, "Opened the console at %s", c.URL)
		} else {
			a.err.Say(display.Plain, "Open this link soon. It signs one browser in:")
			a.out.Say(display.Plain, "%s", link)
		}
		if !c.Shared {
			return nil
		}
		// The host would stop between two looks of the browser, and come back on another port.
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
		a.err.Say(display.Dim, "The host stays until you press Ctrl-C. To keep one for good, run pillion serve.")
		for _, err := range c.Changes(ctx) {
			if err != nil && ctx.Err() == nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

// browse reports whether it could hand a web address to a browser.
func browse(link string) bool {
	if u, err := url.Parse(link); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	var cmd *exec.Cmd
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		cmd = exec.Command(browser, link)
	case runtime.GOOS == "darwin":
		cmd = exec.Command("open", link)
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return false
	default:
		cmd = exec.Command("xdg-open", link)
	}
	// A browser that this starts must outlive a Ctrl-C here.
	if cmd.SysProcAttr = client.Detached(); cmd.Start() != nil {
		return false
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		return err == nil
	case <-time.After(2 * time.Second): // it is the browser itself
		return true
	}
}
