// Command fakediscord serves a generated guild on loopback, for scripts/demo
// and scripts/bench. It prints its address and the bot's token, one a line, and
// runs until it is stopped.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"guildpipe/lib/discordtest"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "fakediscord:", err)
		os.Exit(1)
	}
}

func run() error {
	var world discordtest.World
	var options discordtest.Options
	flag.Uint64Var(&world.Seed, "seed", 1, "the same seed gives the same guild")
	flag.IntVar(&world.Messages, "messages", 2000, "messages in all")
	flag.IntVar(&world.Channels, "channels", 12, "channels, besides categories")
	flag.IntVar(&world.Threads, "threads", 20, "threads and forum posts")
	flag.IntVar(&world.Members, "members", 50, "members")
	flag.BoolVar(&options.RateLimit, "ratelimit", false, "allow 5 requests a second for each route and channel, and 50 in all")
	flag.DurationVar(&options.Latency, "latency", 0, "delay every reply")
	chat := flag.Bool("chat", false, "add a short conversation in plain English")
	dump := flag.Bool("dump", false, "print every message, one a line, and exit")
	flag.Parse()
	if min(world.Messages, world.Channels, world.Threads, world.Members) < 0 || flag.NArg() > 0 {
		return errors.New("counts cannot be negative, and there are no arguments; see -h")
	}

	server, err := discordtest.Start(options)
	if err != nil {
		return err
	}
	defer server.Close()
	guild := server.Generate(world)
	if *chat {
		addChat(guild)
	}
	if *dump {
		return server.Dump(os.Stdout)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if _, err := fmt.Printf("%s\n%s\n", serveControl(server, guild), discordtest.Token); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
