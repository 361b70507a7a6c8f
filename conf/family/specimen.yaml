# docs/guides/specimens.md explains each key. The materials are those of declared.yaml.
defaults: [declared, _self_]

_target_: refscene.families.specimen.Specimen
name: specimen

asset: null  # an OBJ, STL, GLB, USD, URDF or MJCF file
example: mug  # what is shown when there is no asset
scale: 1.0  # 0.001 for a file in millimetres
up: null  # y or z; null is y for glTF, the stage's own for USD, and z for the rest
max_triangles: 200000
max_pieces: 24  # the convex colliders of one concave mesh
sha256: null  # pins what is read from the asset

material: []  # a key of `materials`, such as ceramic, to narrow the priors
words: null  # how the text speaks of the asset, such as "a teapot"
yaw_deg: [-30.0, 30.0]
