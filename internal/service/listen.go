package service

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// listen checks both addresses before anything starts, and opens the API's.
func (s *Service) listen() error {
	if s.Config.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(s.Config.TLSCert, s.Config.TLSKey)
		if err != nil {
			return fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
		}
		s.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		if s.Config.NATSURL == "" {
			s.Endpoint.CertSHA256 = bus.Fingerprint(pair.Certificate[0])
		}
	}
	if s.Config.Runs(StageAPI) {
		listener, err := s.bind("--http", s.Config.HTTP)
		if err != nil {
			return err
		}
		s.onClose(func() { _ = listener.Close() })
		s.HTTP, s.Endpoint.HTTPURL = listener, "http://"+reachable(listener.Addr().String())
		if s.tls != nil {
			s.HTTP, s.Endpoint.HTTPURL = tls.NewListener(listener, s.tls), "https://"+reachable(listener.Addr().String())
		}
	}
	if s.Config.NATSURL != "" {
		return nil
	}
	trial, err := s.bind("--nats", s.Config.NATS)
	if err != nil {
		return err
	}
	return trial.Close() // NATS opens its own
}

func (s *Service) bind(flag, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return nil, fmt.Errorf("%s takes host:port, such as 127.0.0.1:0, not %q", flag, address)
	}
	if !resolved.IP.IsLoopback() && s.tls == nil && !s.Config.AllowPlaintext {
		return nil, fmt.Errorf("%s %s can be reached from other machines, so tokens would travel in the clear; add --tls-cert and --tls-key, or --allow-plaintext", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the port of %s is in use; name another with %s (port 0 picks a free one)", address, flag)
	} else if err != nil {
		return nil, fmt.Errorf("%w; name another address with %s", err, flag)
	}
	return listener, nil
}

// reachable turns an address that means "every interface" into one that this machine can dial.
func reachable(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
