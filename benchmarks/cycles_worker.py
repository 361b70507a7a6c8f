"""Run by path_tracer.py with bpy's Python: render FOLDER/scene.json, without textures, to FOLDER/<samples>.npz."""

import json
import math
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix


def place(data, matrix=None):
    thing = bpy.data.objects.new("thing", data)
    bpy.context.scene.collection.objects.link(thing)
    if matrix:
        thing.matrix_world = Matrix(matrix)
    return thing


def build(saved):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, materials = bpy.context.scene, {}
    for surface in saved["surfaces"]:
        look = ((*surface["color"], 1), surface["roughness"], surface["metallic"])
        if look not in materials:
            materials[look] = bpy.data.materials.new("look")
            for name, value in zip(("Base Color", "Roughness", "Metallic"), look, strict=True):
                materials[look].node_tree.nodes["Principled BSDF"].inputs[name].default_value = value
        mesh = bpy.data.meshes.new("surface")
        mesh.from_pydata(surface["points"], [], surface["indices"], shade_flat=False)
        mesh.normals_split_custom_set_from_vertices(surface["normals"])
        mesh.materials.append(materials[look])
        place(mesh)
    for light in saved["lights"]:
        if light["kind"] == "dome":
            scene.world = bpy.data.worlds.new("dome")
            color, strength = scene.world.node_tree.nodes["Background"].inputs[:2]
            color.default_value, strength.default_value = (*light["color"], 1), light["intensity"]
            continue
        lamp = bpy.data.lights.new("lamp", "SUN" if light["kind"] == "distant" else "AREA")
        lamp.color, lamp.energy = light["color"], light["intensity"]
        if light["kind"] == "distant":
            lamp.angle = math.radians(light["size"][0])
        else:
            lamp.shape, (lamp.size, lamp.size_y) = "RECTANGLE", light["size"]
            lamp.energy *= math.pi * math.prod(light["size"])  # from radiance to watts
        place(lamp, light["to_world"])
    camera, lens = saved["camera"], bpy.data.cameras.new("camera")
    lens.sensor_fit = "VERTICAL"
    lens.angle_y = math.radians(camera["fovy_deg"])
    scene.camera = place(lens, camera["usd_to_world"])
    scene.render.engine, scene.render.image_settings.file_format = "CYCLES", "OPEN_EXR"
    scene.render.resolution_x, scene.render.resolution_y = camera["width"], camera["height"]
    scene.cycles.max_bounces = scene.cycles.diffuse_bounces = scene.cycles.glossy_bounces = saved["bounces"]
    scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = True, False
    # Use Cycles' fastest denoising, and refscene's pixel filter: the default filter would blur errors away.
    scene.cycles.denoising_prefilter, scene.cycles.pixel_filter_type = "FAST", "BOX"
    return scene


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    saved = json.loads((folder / "scene.json").read_text())
    scene = build(saved)
    for samples in saved["samples"]:
        scene.cycles.samples = scene.cycles.seed = samples
        start = time.process_time()
        bpy.ops.render.render()
        seconds = time.process_time() - start
        bpy.data.images["Render Result"].save_render(path := str(folder / f"{samples}.exr"))
        image = bpy.data.images.load(path)
        radiance = np.array(image.pixels, np.float32).reshape(*image.size[:][::-1], 4)[::-1, :, :3]
        np.savez(folder / f"{samples}.npz", radiance=radiance, seconds=seconds)
