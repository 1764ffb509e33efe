package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"guildpipe/lib/discordtest"
)

// serveControl adds the two requests that scripts/bench makes of a server, and
// returns the server's address.
func serveControl(server *discordtest.Server, guild *discordtest.Guild) string {
	channels := slices.DeleteFunc(guild.Channels(), func(c *discordtest.Channel) bool {
		return c.Type != discordtest.Text || !c.Truth().Readable
	})
	server.Handle("POST /control/post", func(w http.ResponseWriter, r *http.Request) {
		var order struct {
			Count    int    `json:"count"`
			Channels int    `json:"channels"`
			Content  string `json:"content"`
		}
		if err := json.NewDecoder(r.Body).Decode(&order); err != nil || order.Channels < 1 {
			http.Error(w, "want count, channels and perhaps content", http.StatusBadRequest)
			return
		}
		for i := range order.Count {
			content := cmp.Or(order.Content, fmt.Sprintf("news %d from the lamp room: wind is up and the ferry is late", i))
			channels[i%min(order.Channels, len(channels))].Post(content)
		}
	})
	server.Handle("GET /control/stats", func(w http.ResponseWriter, r *http.Request) {
		stats := server.Stats()
		if r.URL.Query().Has("reset") {
			server.ResetStats()
		}
		err := json.NewEncoder(w).Encode(map[string]any{
			"requests": stats.Requests, "message_requests": stats.MessageRequests, "rate_limited": stats.RateLimited,
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	address, _, _ := strings.Cut(server.URL, "/api/")
	return address
}
