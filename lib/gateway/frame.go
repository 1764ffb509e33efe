package gateway

import (
	"runtime"

	"github.com/bwmarrin/discordgo"
	"github.com/tidwall/gjson"

	"guildpipe/lib/jsontext"
)

type opcode int

const (
	opUnreadable     opcode = -1
	opDispatch       opcode = 0
	opHeartbeat      opcode = 1
	opIdentify       opcode = 2
	opResume         opcode = 6
	opReconnect      opcode = 7
	opInvalidSession opcode = 9
	opHello          opcode = 10
	opAck            opcode = 11
)

// frame is a message from the Gateway.
type frame struct {
	op    opcode
	seq   int64
	event string
	data  gjson.Result
}

// parseFrame returns a frame with opUnreadable for anything that is not one.
func parseFrame(text string) frame {
	f := frame{op: opUnreadable}
	if jsontext.Check(text) != nil {
		return f
	}
	gjson.Parse(text).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "op":
			if value.Type == gjson.Number {
				f.op = opcode(value.Int())
			}
		case "s":
			f.seq = value.Int()
		case "t":
			f.event = value.Str
		case "d":
			f.data = value
		}
		return true
	})
	if f.op == opDispatch && (f.event == "" || !f.data.Exists()) {
		f.op = opUnreadable
	}
	return f
}

// command is a message to the Gateway.
type command[T identify | resume | *int64] struct {
	Op   opcode `json:"op"`
	Data T      `json:"d"`
}

type identify struct {
	Token      string            `json:"token"`
	Intents    discordgo.Intent  `json:"intents"`
	Properties map[string]string `json:"properties"`
}

type resume struct {
	Token   string `json:"token"`
	Session string `json:"session_id"`
	Seq     int64  `json:"seq"`
}

func newIdentify(token string, members bool) identify {
	intents := discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentMessageContent
	if members {
		intents |= discordgo.IntentGuildMembers
	}
	return identify{token, intents, map[string]string{"os": runtime.GOOS, "browser": "guildpipe", "device": "guildpipe"}}
}
