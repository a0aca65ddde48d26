// Three brokers of franz-go's kfake on loopback: kfake [-sasl USER:PASSWORD] [-tls PEM_FILE]
//
// It prints their addresses, and then obeys each line of input and answers with an empty one, until the input ends.
// It keeps its topics in the folder "data".
package main

import (
	"bufio"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

func options() []kfake.Opt {
	login := flag.String("sasl", "", "require this USER:PASSWORD, by PLAIN or SCRAM")
	store := flag.String("tls", "", "speak TLS, with the key and certificate in this file")
	flag.Parse()

	chosen := []kfake.Opt{kfake.NumBrokers(3), kfake.AllowAutoTopicCreation(), kfake.DataDir("data")}
	if user, password, given := strings.Cut(*login, ":"); given {
		chosen = append(chosen, kfake.EnableSASL())
		for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
			chosen = append(chosen, kfake.Superuser(mechanism, user, password))
		}
	}
	if *store != "" {
		certificate, err := tls.LoadX509KeyPair(*store, *store)
		if err != nil {
			log.Fatal(err)
		}
		chosen = append(chosen, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}}))
	}
	return chosen
}

func obey(cluster *kfake.Cluster, line string) error {
	var topic string
	var partitions, partition, broker int32
	if _, err := fmt.Sscanf(line, "create %s %d", &topic, &partitions); err == nil {
		return cluster.CreateTopic(topic, partitions, nil)
	}
	if _, err := fmt.Sscanf(line, "move %s %d %d", &topic, &partition, &broker); err == nil {
		return cluster.MoveTopicPartition(topic, partition, broker)
	}
	return fmt.Errorf("no such command: %s", line)
}

func main() {
	cluster := kfake.MustCluster(options()...)
	defer cluster.Close()
	fmt.Println(strings.Join(cluster.ListenAddrs(), ","))
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if err := obey(cluster, input.Text()); err != nil {
			log.Fatal(err)
		}
		fmt.Println()
	}
}
