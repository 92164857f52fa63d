# Servers that Skerry knows nothing of. They speak only TLS, with the certificate in the Secret servers.
apiVersion: v1
kind: Service
metadata: {name: servers}
spec:
  selector: {app: servers}
  ports: [{name: postgres, port: 5432}, {name: s3, port: 9000}, {name: vault, port: 8443}]
---
apiVersion: v1
kind: Pod
metadata: {name: servers, labels: {app: servers}}
spec:
  securityContext: {runAsUser: 26}
  terminationGracePeriodSeconds: 1
  volumes: [{name: tls, secret: {secretName: servers}}]
  containers:
    - name: postgres
      image: sandbox.skerry.dev/postgres:built
      volumeMounts: &tls [{name: tls, mountPath: /tls}]
      envFrom: &logins [{secretRef: {name: logins}}]
      readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 2}
      command:
        - sh
        - -ec
        - |
          export PGDATA=/tmp/data
          initdb --no-sync
          echo 'hostssl all all all scram-sha-256' >$PGDATA/pg_hba.conf
          (umask 077 && cat /tls/private.key >/tmp/key)
          postgres --single postgres <<EOF
          create role tracker login password '$DATABASE_PASSWORD'
          create database runs owner tracker
          create database people owner tracker
          EOF
          exec postgres -h '*' -c ssl=on -c ssl_cert_file=/tls/public.crt -c ssl_key_file=/tmp/key
    - name: s3
      image: sandbox.skerry.dev/minio:built
      volumeMounts: *tls
      envFrom: *logins
      readinessProbe: {tcpSocket: {port: 9000}, periodSeconds: 2}
      command:
        - sh
        - -ec
        - |
          mkdir -p /tmp/data/experiments /tmp/certs
          cp /tls/* /tmp/certs
          MINIO_UPDATE=off exec minio server --certs-dir /tmp/certs /tmp/data
    - name: vault
      image: sandbox.skerry.dev/vault:built
      volumeMounts: *tls
      envFrom: *logins
      readinessProbe: {exec: {command: [test, -e, /tmp/filled]}, periodSeconds: 2, timeoutSeconds: 5}
      command:
        - sh
        - -ec
        - |
          export VAULT_ADDR=http://127.0.0.1:8200 VAULT_TOKEN=root
          cat >/tmp/config.hcl <<EOF
          listener "tcp" {
            address       = "0.0.0.0:8443"
            tls_cert_file = "/tls/public.crt"
            tls_key_file  = "/tls/private.key"
          }
          EOF
          vault server -dev -dev-root-token-id=root -config=/tmp/config.hcl &
          until vault secrets enable -path=nova-secrets kv-v2; do sleep 1; done
          folder=credentials/external-integrations/$TEAM
          until vault kv put nova-secrets/$folder/database username=tracker "password=$DATABASE_PASSWORD"; do sleep 1; done
          vault kv put nova-secrets/$folder/s3 "access=$MINIO_ROOT_USER" "secret=$MINIO_ROOT_PASSWORD"
          echo "path \"nova-secrets/data/$folder/*\" { capabilities = [\"read\"] }" | vault policy write team -
          vault token create -id="$TEAM_TOKEN" -policy=team >/dev/null
          touch /tmp/filled
          wait
