/* The part of COM that d3dcompiler.h and dxcapi.h share. They define WINAPI, and then include this. */
#ifndef HLSLC_COM_H
#define HLSLC_COM_H

#include <stddef.h>
#include <stdint.h>

#define STDMETHODCALLTYPE WINAPI

typedef int32_t HRESULT, BOOL;
typedef uint32_t UINT, ULONG;
typedef uint64_t UINT64;
typedef unsigned char BYTE;
typedef size_t SIZE_T;
typedef char *LPSTR;
typedef const char *LPCSTR;
typedef void *LPVOID;
typedef const void *LPCVOID;
typedef struct { uint32_t Data1; uint16_t Data2, Data3; uint8_t Data4[8]; } GUID, IID;

#define SUCCEEDED(status) ((HRESULT)(status) >= 0)
#define FAILED(status) ((HRESULT)(status) < 0)
#define S_OK ((HRESULT)0)
#define S_FALSE ((HRESULT)1)
#define E_NOTIMPL ((HRESULT)0x80004001)
#define E_NOINTERFACE ((HRESULT)0x80004002)
#define E_FAIL ((HRESULT)0x80004005)
#define E_OUTOFMEMORY ((HRESULT)0x8007000e)
#define E_INVALIDARG ((HRESULT)0x80070057)

/* An interface is a class in C++, and in C a struct whose lpVtbl takes the object as its first argument. */
#ifdef __cplusplus
typedef const IID &REFIID;
#define HLSLC_INTERFACE(name) struct name
#define HLSLC_METHOD(name, result, method, ...) virtual result WINAPI method(__VA_ARGS__) = 0
#define HLSLC_GETTER(name, result, method) virtual result WINAPI method() = 0
#else
typedef const IID *REFIID;
#define HLSLC_INTERFACE(name) struct name { const struct name##Vtbl *lpVtbl; }; struct name##Vtbl
#define HLSLC_METHOD(name, result, method, ...) result (WINAPI *method)(name *self, __VA_ARGS__)
#define HLSLC_GETTER(name, result, method) result (WINAPI *method)(name *self)
#endif
#define HLSLC_UNKNOWN(name) \
    HLSLC_METHOD(name, HRESULT, QueryInterface, REFIID wanted, void **out); \
    HLSLC_GETTER(name, ULONG, AddRef); \
    HLSLC_GETTER(name, ULONG, Release)

#endif
