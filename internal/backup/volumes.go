package backup

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/minio/minio-go/v7"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

const volumesFolder = "volumes"

// NewVolumes says where a cluster's volumes go. A new key starts new repositories.
func (s *Store) NewVolumes(cluster string, items []v1alpha1.BackedUpVolume) *Volumes {
	return &Volumes{
		Folder:   path.Join(volumesFolder, s.Keys.derive("folder")[:8]),
		Password: s.Keys.derive("restic", s.namespace, cluster),
		Items:    items,
	}
}

// Repository is restic's name for the repository of one volume.
func (s *Store) Repository(cluster string, v *Volumes, volume string) string {
	return "s3:" + s.Endpoint + "/" + path.Join(s.Bucket, s.folder(cluster, v.Folder, volume))
}

// VolumesInUse returns, for each repository's folder, the IDs of the backups that need it.
// It fails unless every manifest can be read, since any of them might need any.
func (s *Store) VolumesInUse(ctx context.Context, cluster string) (map[string][]string, error) {
	backups, err := s.Backups(ctx, cluster)
	if err != nil {
		return nil, err
	}
	inUse := map[string][]string{}
	for _, at := range backups {
		m, err := s.ReadManifest(ctx, at)
		if err != nil {
			return nil, err
		}
		if m.Volumes == nil {
			continue
		}
		for _, volume := range m.Volumes.Items {
			folder := path.Join(m.Volumes.Folder, volume.Name)
			inUse[folder] = append(inUse[folder], m.ID)
		}
	}
	return inUse, nil
}

// Unreadable reports whether an error is about one backup, and not about the store.
func Unreadable(err error) bool {
	_, damaged := errors.AsType[DamagedError](err)
	return damaged || errors.Is(err, ErrWrongKey)
}

// PruneVolumes deletes the repositories that no backup needs. No backup of the cluster may be running.
func (s *Store) PruneVolumes(ctx context.Context, cluster string) error {
	inUse, err := s.VolumesInUse(ctx, cluster)
	if Unreadable(err) {
		return nil
	} else if err != nil {
		return err
	}
	byKey, err := s.list(ctx, s.folder(cluster, volumesFolder), false)
	for _, key := range byKey {
		volumes, listErr := s.list(ctx, s.folder(cluster, volumesFolder, key), false)
		err = errors.Join(err, listErr)
		for _, volume := range volumes {
			if folder := path.Join(volumesFolder, key, volume); inUse[folder] == nil {
				err = errors.Join(err, s.deleteFolder(ctx, s.folder(cluster, folder)))
			}
		}
	}
	return err
}

func (s *Store) deleteFolder(ctx context.Context, folder string) error {
	files, err := s.list(ctx, folder, true)
	if err != nil {
		return err
	}
	objects := make([]minio.ObjectInfo, len(files))
	for i, file := range files {
		objects[i].Key = folder + file
	}
	results, err := s.s3.RemoveObjectsWithIter(ctx, s.Bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return storeError("delete from", err)
	}
	for result := range results {
		if result.Err != nil {
			return storeError("delete from", result.Err)
		}
	}
	return nil
}
