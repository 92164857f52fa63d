package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crossplane"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
)

// startTimeout allows for a machine that is busy with much else.
const startTimeout = 5 * time.Minute

type supervisor struct {
	config
	reports   *json.Encoder
	processes *process.Table
	// running holds what runs in this process. The first to fail ends the sandbox.
	running *errgroup.Group

	host   kube.ControlPlane
	admin  *rest.Config
	client client.Client
}

// Run is the supervisor. It returns when ctx ends or the sandbox breaks down.
func Run(ctx context.Context, dir control.Dir) error {
	if os.Getpid() != 1 {
		return errors.New("only `skerry-sandbox up` can start the supervisor")
	}
	for _, fd := range []int{lockFD, proxyFD, reportFD} {
		syscall.CloseOnExec(fd)
	}
	log.SetLogger(klog.Background())

	s := &supervisor{reports: json.NewEncoder(os.NewFile(reportFD, "reports")), processes: process.NewTable(dir.Logs())}
	settings, err := os.ReadFile(dir.Run("config.json"))
	if err = errors.Join(err, json.Unmarshal(settings, &s.config)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if s.Lifeline {
		go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	}
	s.running, ctx = errgroup.WithContext(ctx)
	if err := s.start(ctx); err != nil {
		stop()
		err = errors.Join(err, s.running.Wait())
		return errors.Join(err, s.reports.Encode(report{Error: err.Error()}))
	}
	_ = s.reports.Encode(report{Ready: &s.State})
	return errors.Join(s.running.Wait(), machine.Sweep(cgroup(dir)))
}

// start brings the parts up. What it leaves running lasts as long as life.
func (s *supervisor) start(life context.Context) error {
	ctx, cancel := context.WithTimeout(life, startTimeout)
	defer cancel()
	if err := s.enter(); err != nil {
		return err
	}
	if err := s.chooseMachines(); err != nil {
		return err
	}
	s.step("Starting the host's etcd and API server")
	if err := s.startHost(ctx); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.startStandIns(life, groupCtx) })
	group.Go(func() error { return s.startCrossplane(groupCtx) })
	if err := group.Wait(); err != nil {
		return err
	}
	s.startCollector()
	if s.HostNode {
		s.step("Joining a real machine to the host")
		if err := s.joinHostNode(life, ctx); err != nil {
			return err
		}
	}
	return s.writeCatalog(ctx)
}

func (s *supervisor) startCrossplane(ctx context.Context) error {
	if !s.has(PartCrossplane) {
		return nil
	}
	installation := crossplane.Installation{
		Host: s.host, Client: s.client, Processes: s.processes,
		Dir: s.Dir.Run("crossplane"), Program: s.Crossplane, Module: s.CrossplaneModule, Flags: s.CrossplaneFlags,
	}
	s.step("Starting Crossplane")
	if err := installation.Start(ctx); err != nil {
		return err
	}
	s.step("Installing Skerry's packages")
	return installation.Install(ctx, s.Skerry)
}

func (s *supervisor) step(what string) {
	fmt.Println(time.Now().Format(time.TimeOnly), what)
	_ = s.reports.Encode(report{Step: what + " ..."})
}
