# Configures only where the Vulkan SDK is new enough: tools/dependencies asks before it installs one.
cmake_minimum_required(VERSION 3.22)
project(twinq_sdk_probe C)
include(VulkanSdk.cmake)
