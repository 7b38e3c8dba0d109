// Command floor copies the values of a Kafka topic to a file, one to a line. That is the least that any ingester must do.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"log"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	broker    = flag.String("broker", "127.0.0.1:19092", "Kafka's address")
	topic     = flag.String("topic", "", "the topic to copy")
	records   = flag.Int("records", 0, "how many messages to copy")
	syncEvery = flag.Int("sync-every", 250_000, "messages between two syncs")
	out       = flag.String("out", "", "the file to write")
)

func main() {
	flag.Parse()
	if err := copyTopic(); err != nil {
		log.Fatal(err)
	}
}

func copyTopic() error {
	client, err := kgo.NewClient(kgo.SeedBrokers(*broker), kgo.ConsumeTopics(*topic))
	if err != nil {
		return err
	}
	defer client.Close()
	file, err := os.Create(*out)
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := bufio.NewWriterSize(file, 1<<20)
	for copied := 0; copied < *records; {
		fetches := client.PollFetches(context.Background())
		if err := fetches.Err(); err != nil {
			return err
		}
		for message := range fetches.RecordsAll() {
			_, _ = buffer.Write(message.Value) // Flush reports a failure
			_ = buffer.WriteByte('\n')
			if copied++; copied%*syncEvery == 0 || copied == *records {
				if err := errors.Join(buffer.Flush(), file.Sync()); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
